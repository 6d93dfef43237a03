/* The Python module `empty_context`: a context manager that does nothing, and the floor. */
#include "python/native/common.h"

#include "measure.h"

static PyObject *enter(PyObject *self, PyObject *unused)
{
    (void)unused;
    return Py_NewRef(self);
}

static PyObject *leave(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
    (void)self, (void)arguments, (void)count;
    Py_RETURN_NONE;
}

static PyObject *floor_ns(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    struct measurement floor = {"floor", floor_batch, 2000};
    measure(&floor, 1, 1);
    return PyFloat_FromDouble(floor.least_ns);
}

PyMODINIT_FUNC PyInit_empty_context(void)
{
    static PyMethodDef methods[] = {
        {"__enter__", enter, METH_NOARGS}, {"__exit__", METHOD(leave), METH_FASTCALL}, {0}};
    static PyType_Slot slots[] = {{Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"empty_context.Empty", sizeof(PyObject), 0, Py_TPFLAGS_IMMUTABLETYPE,
                               slots};
    static PyMethodDef functions[] = {{"floor_ns", floor_ns, METH_NOARGS}, {0}};
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "empty_context", .m_size = -1,
                                            .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module)
        PyModule_AddType(module, (PyTypeObject *)PyType_FromSpec(&spec));
    return module;
}
