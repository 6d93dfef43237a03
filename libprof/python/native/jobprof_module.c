/* The module jobprof._native, and its plain functions. */
#include "python/native/jobprof_types.h"

const struct jobprof_recorder *recorder;

struct named *named_create(PyTypeObject *type, PyObject *name)
{
    PyObject *bytes = name_encode(name);
    struct named *self = bytes ? (struct named *)PyType_GenericAlloc(type, 0) : NULL;
    if (!self) {
        Py_XDECREF(bytes);
        return NULL;
    }
    self->name = Py_NewRef(name);
    self->bytes = bytes;
    self->text = PyBytes_AsString(bytes);
    return self;
}

void named_destroy(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    Py_DECREF(((struct named *)object)->name);
    Py_DECREF(((struct named *)object)->bytes);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

NAME_METHOD(begin, jobprof_begin)
NAME_METHOD(end, jobprof_end)

static PyObject *set(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *key, *value;
    if (!PyArg_ParseTuple(arguments, "UO:set", &key, &value))
        return NULL;
    PyObject *text = PyObject_Str(value), *value_bytes = text ? name_encode(text) : NULL;
    PyObject *key_bytes = value_bytes ? name_encode(key) : NULL;
    if (key_bytes)
        jobprof_set(PyBytes_AsString(key_bytes), PyBytes_AsString(value_bytes));
    Py_XDECREF(text);
    Py_XDECREF(value_bytes);
    Py_XDECREF(key_bytes);
    return key_bytes ? Py_NewRef(Py_None) : NULL;
}

static PyObject *work(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    (void)module;
    static char *names[] = {"flops", "bytes", NULL};
    double flops, bytes;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "dd:work", names, &flops, &bytes))
        return NULL;
    jobprof_work(flops, bytes);
    Py_RETURN_NONE;
}

static PyObject *pause_recording(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    jobprof_pause();
    Py_RETURN_NONE;
}

static PyObject *resume_recording(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    jobprof_resume();
    Py_RETURN_NONE;
}

static PyObject *is_recording(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyBool_FromLong(recorder->begin != NULL);
}

static PyMethodDef functions[] = {
    {"begin", begin, METH_O, "Opens a region inside the thread's innermost open one."},
    {"end", end, METH_O, "Closes the innermost region of that name, and any left open inside it."},
    {"set", set, METH_VARARGS, "set(key, value): stores str(value) as a fact about the run."},
    {"work", (PyCFunction)(void (*)(void))work, METH_VARARGS | METH_KEYWORDS,
     "work(flops, bytes): declares work of the innermost open region, for a roofline."},
    {"pause", pause_recording, METH_NOARGS, "Stops recording in the whole process."},
    {"resume", resume_recording, METH_NOARGS, "Restarts recording."},
    {"is_recording", is_recording, METH_NOARGS, "Whether regions go to a profile."},
    {0},
};

static int add_type(PyObject *module, PyType_Spec *spec)
{
    PyObject *type = PyType_FromSpec(spec);
    int result = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
    Py_XDECREF(type);
    return result;
}

PyMODINIT_FUNC PyInit__native(void)
{
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "jobprof._native", .m_size = -1,
                                            .m_methods = functions};
    recorder = jobprof_private_recorder();
    PyObject *module = PyModule_Create(&definition);
    if (module && (regions_add_to(module) < 0 || add_type(module, &loop_spec) < 0 ||
                   add_type(module, &strand_spec) < 0))
        Py_CLEAR(module);
    return module;
}
