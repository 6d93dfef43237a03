/* The module pycaliper._native: cali.h. Python spells values out, so all of them are text here. */
#include "python/native/pycaliper_manager.h"

#include <caliper/cali.h>

NAME_METHOD(begin_region, cali_begin_region)
NAME_METHOD(end_region, cali_end_region)
NAME_METHOD(begin_phase, cali_begin_phase)
NAME_METHOD(end_phase, cali_end_phase)
NAME_METHOD(begin_comm_region, cali_begin_comm_region)
NAME_METHOD(end_comm_region, cali_end_comm_region)
NAME_METHOD(end_loop, jobprof_private_end_loop)

static PyObject *id_or_none(cali_id_t id)
{
    return id == CALI_INV_ID ? Py_NewRef(Py_None) : PyLong_FromUnsignedLongLong(id);
}

static PyObject *create_attribute(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *name;
    int type, properties;
    if (!PyArg_ParseTuple(arguments, "sii", &name, &type, &properties))
        return NULL;
    return id_or_none(cali_create_attribute(name, (cali_attr_type)type, properties));
}

static PyObject *find_attribute(PyObject *module, PyObject *name)
{
    (void)module;
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    return text ? id_or_none(cali_find_attribute(text)) : NULL;
}

static PyObject *describe_attribute(PyObject *module, PyObject *number)
{
    (void)module;
    cali_id_t id = PyLong_AsUnsignedLongLong(number);
    return PyErr_Occurred()
               ? NULL
               : Py_BuildValue("sii", cali_attribute_name(id), (int)cali_attribute_type(id),
                               cali_attribute_properties(id));
}

static PyObject *give_value(PyObject *arguments, void (*function)(cali_id_t, const char *))
{
    unsigned long long id;
    const char *text;
    if (!PyArg_ParseTuple(arguments, "Kz#", &id, &text, &(Py_ssize_t){0}))
        return NULL;
    if (text)
        function(id, text);
    else
        cali_begin(id);
    Py_RETURN_NONE;
}

static PyObject *begin(PyObject *module, PyObject *arguments)
{
    (void)module;
    return give_value(arguments, cali_begin_string);
}

static PyObject *set(PyObject *module, PyObject *arguments)
{
    (void)module;
    return give_value(arguments, cali_set_string);
}

static PyObject *end(PyObject *module, PyObject *number)
{
    (void)module;
    cali_id_t id = PyLong_AsUnsignedLongLong(number);
    if (PyErr_Occurred())
        return NULL;
    cali_end(id);
    Py_RETURN_NONE;
}

static PyObject *give_pair(PyObject *arguments, void (*function)(const char *, const char *))
{
    const char *key, *text;
    if (!PyArg_ParseTuple(arguments, "ss#", &key, &text, &(Py_ssize_t){0}))
        return NULL;
    function(key, text);
    Py_RETURN_NONE;
}

static PyObject *set_global(PyObject *module, PyObject *arguments)
{
    (void)module;
    return give_pair(arguments, cali_set_global_string_byname);
}

static PyObject *preset(PyObject *module, PyObject *arguments)
{
    (void)module;
    return give_pair(arguments, cali_config_preset);
}

static PyObject *init(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    cali_init();
    Py_RETURN_NONE;
}

static PyObject *is_initialized(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyBool_FromLong(cali_is_initialized());
}

static PyMethodDef functions[] = {
    {"begin_region", begin_region, METH_O, "Opens a region."},
    {"end_region", end_region, METH_O, "Closes the innermost region of that name."},
    {"begin_phase", begin_phase, METH_O, "Opens a region of level 4."},
    {"end_phase", end_phase, METH_O, "Closes it."},
    {"begin_comm_region", begin_comm_region, METH_O, "Opens a region of level 1."},
    {"end_comm_region", end_comm_region, METH_O, "Closes it."},
    {"init", init, METH_NOARGS, "Starts what CALI_CONFIG names, as any first annotation does."},
    {"is_initialized", is_initialized, METH_NOARGS, "Whether that has happened."},
    {"end_loop", end_loop, METH_O},
    {"create_attribute", create_attribute, METH_VARARGS},
    {"find_attribute", find_attribute, METH_O},
    {"describe_attribute", describe_attribute, METH_O},
    {"begin", begin, METH_VARARGS},
    {"set", set, METH_VARARGS},
    {"end", end, METH_O},
    {"set_global", set_global, METH_VARARGS},
    {"preset", preset, METH_VARARGS},
    {0},
};

PyMODINIT_FUNC PyInit__native(void)
{
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "pycaliper._native",
                                            .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddFunctions(module, manager_functions) < 0 ||
                   PyModule_AddStringConstant(module, "VERSION", cali_caliper_version()) < 0))
        Py_CLEAR(module);
    return module;
}
