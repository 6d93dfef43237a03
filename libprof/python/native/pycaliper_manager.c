#include "python/native/pycaliper_manager.h"

#include <caliper/jobprof-manager.h>
#include <stdlib.h>
#include <string.h>

#define CAPSULE "pycaliper.ConfigManager"

static int to_manager(PyObject *capsule, void *manager)
{
    return (*(void **)manager = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

/* A message may have been cut within a character. */
static PyObject *text_or_none(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

static PyObject *take_text(char *text)
{
    PyObject *object = text_or_none(text);
    free(text);
    return object;
}

static void destroy(PyObject *capsule)
{
    jobprof_private_manager_destroy(PyCapsule_GetPointer(capsule, CAPSULE));
}

static PyObject *create(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    struct jobprof_manager *manager = jobprof_private_manager_create();
    return manager ? PyCapsule_New(manager, CAPSULE, destroy) : PyErr_NoMemory();
}

static void add_strictly(struct jobprof_manager *manager, const char *configs)
{
    jobprof_private_manager_add(manager, configs, false);
}

#define WITH_TEXT(method, function)                                           \
    static PyObject *method(PyObject *module, PyObject *arguments)            \
    {                                                                         \
        (void)module;                                                         \
        struct jobprof_manager *manager;                                      \
        const char *text;                                                     \
        if (!PyArg_ParseTuple(arguments, "O&s", to_manager, &manager, &text)) \
            return NULL;                                                      \
        function(manager, text);                                              \
        Py_RETURN_NONE;                                                       \
    }
WITH_TEXT(add, add_strictly)
WITH_TEXT(load, jobprof_private_manager_load)
WITH_TEXT(add_config_spec, jobprof_private_manager_add_config_spec)
WITH_TEXT(add_option_spec, jobprof_private_manager_add_option_spec)

/* These may wait for the `jobprof` command. */
#define WITHOUT_GIL(method)                                      \
    static PyObject *method(PyObject *module, PyObject *capsule) \
    {                                                            \
        (void)module;                                            \
        struct jobprof_manager *manager;                         \
        if (!to_manager(capsule, &manager))                      \
            return NULL;                                         \
        PyThreadState *state = PyEval_SaveThread();              \
        jobprof_private_manager_##method(manager);               \
        PyEval_RestoreThread(state);                             \
        Py_RETURN_NONE;                                          \
    }
WITHOUT_GIL(start)
WITHOUT_GIL(stop)
WITHOUT_GIL(flush)

static PyObject *check(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct jobprof_manager *manager;
    const char *configs;
    if (!PyArg_ParseTuple(arguments, "O&s", to_manager, &manager, &configs))
        return NULL;
    return take_text(jobprof_private_manager_check(manager, configs, false));
}

static PyObject *error(PyObject *module, PyObject *capsule)
{
    (void)module;
    struct jobprof_manager *manager;
    return to_manager(capsule, &manager) ? text_or_none(jobprof_private_manager_error(manager))
                                         : NULL;
}

static PyObject *set_default(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct jobprof_manager *manager;
    const char *config, *key, *value;
    if (!PyArg_ParseTuple(arguments, "O&zss", to_manager, &manager, &config, &key, &value))
        return NULL;
    jobprof_private_manager_set_default(manager, config, key, value);
    Py_RETURN_NONE;
}

static PyObject *config_name(PyObject *module, PyObject *number)
{
    (void)module;
    size_t index = PyLong_AsSize_t(number);
    return PyErr_Occurred() ? NULL : text_or_none(jobprof_private_config_name(index));
}

static PyObject *config_documentation(PyObject *module, PyObject *name)
{
    (void)module;
    const char *config = PyUnicode_AsUTF8AndSize(name, NULL);
    char *text = config ? jobprof_private_config_documentation(config) : NULL;
    return text ? take_text(text) : config ? PyErr_NoMemory() : NULL;
}

PyMethodDef manager_functions[] = {
    {"manager_create", create, METH_NOARGS},
    {"manager_add", add, METH_VARARGS},
    {"manager_load", load, METH_VARARGS},
    {"manager_add_config_spec", add_config_spec, METH_VARARGS},
    {"manager_add_option_spec", add_option_spec, METH_VARARGS},
    {"manager_set_default", set_default, METH_VARARGS},
    {"manager_check", check, METH_VARARGS},
    {"manager_error", error, METH_O},
    {"manager_start", start, METH_O},
    {"manager_stop", stop, METH_O},
    {"manager_flush", flush, METH_O},
    {"config_name", config_name, METH_O},
    {"config_documentation", config_documentation, METH_O},
    {0},
};
