/* What both extension modules share. They use only the stable ABI of CPython 3.10. */
#ifndef PYTHON_NATIVE_COMMON_H
#define PYTHON_NATIVE_COMMON_H

#define Py_LIMITED_API 0x030a0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

/* For a method of any signature. */
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* Returns a name as bytes. Unpaired surrogates are spelt out, so that no text is an error. */
static inline PyObject *name_encode(PyObject *name)
{
    if (PyUnicode_Check(name))
        return PyUnicode_AsEncodedString(name, "utf-8", "backslashreplace");
    return PyErr_Format(PyExc_TypeError, "a name must be a str, not %R", (PyObject *)Py_TYPE(name));
}

/* Gives a function the name, and returns None; or NULL if that is no str. */
static inline PyObject *call_with_name(void (*function)(const char *), PyObject *name)
{
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    if (text) {
        function(text);
        Py_RETURN_NONE;
    }
    PyErr_Clear();
    PyObject *bytes = name_encode(name);
    if (!bytes)
        return NULL;
    function(PyBytes_AsString(bytes));
    Py_DECREF(bytes);
    Py_RETURN_NONE;
}

/* Defines a method that takes one name. */
#define NAME_METHOD(method, function)                         \
    static PyObject *method(PyObject *module, PyObject *name) \
    {                                                         \
        (void)module;                                         \
        return call_with_name(function, name);                \
    }

#endif
