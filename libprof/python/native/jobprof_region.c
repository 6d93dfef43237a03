/* `region` and its objects. They hold only a name, so one serves every thread and every depth. */
#include "python/native/jobprof_types.h"

enum {
    RECENT_REGIONS = 1024
};

static PyTypeObject *region_type;

/* By the address of the name, which each keeps alive. A literal finds its own again at once. */
static struct named *recent[RECENT_REGIONS];

static PyObject *enter(struct named *self, PyObject *unused)
{
    (void)unused;
    if (recorder->begin)
        recorder->begin(self->text);
    return Py_NewRef((PyObject *)self);
}

/* Without an exception, what is still open inside belongs to a task or a generator that is
 * suspended, and will end by itself. */
static PyObject *leave(struct named *self, PyObject *const *arguments, Py_ssize_t count)
{
    bool is_orderly = count && arguments[0] == Py_None;
    void (*end)(const char *) =
        is_orderly && recorder->end_alone ? recorder->end_alone : recorder->end;
    if (end)
        end(self->text);
    Py_RETURN_NONE;
}

/* Calls a function of jobprof._decorators. */
static PyObject *call_helper(const char *name, PyObject *arguments)
{
    PyObject *module = arguments ? PyImport_ImportModule("jobprof._decorators") : NULL;
    PyObject *function = module ? PyObject_GetAttrString(module, name) : NULL;
    PyObject *result = function ? PyObject_CallObject(function, arguments) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(module);
    Py_XDECREF(arguments);
    return result;
}

static PyObject *decorate(struct named *self, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"", NULL};
    PyObject *function;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:region", names, &function))
        return NULL;
    return call_helper("decorate", PyTuple_Pack(2, function, self->name));
}

static PyObject *describe(struct named *self)
{
    return PyUnicode_FromFormat("jobprof.region(%R)", self->name);
}

static PyObject *get_name(struct named *self, void *unused)
{
    (void)unused;
    return Py_NewRef(self->name);
}

static PyObject *region(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                        PyObject *keywords)
{
    (void)module;
    Py_ssize_t all = count + (keywords ? PyTuple_Size(keywords) : 0);
    if (all > 1 ||
        (all > count && PyUnicode_CompareWithASCIIString(PyTuple_GetItem(keywords, 0), "name")))
        return PyErr_Format(PyExc_TypeError, "region() takes one argument: a name or a function");
    PyObject *name = all ? arguments[0] : Py_None;
    struct named **place = &recent[((uintptr_t)name >> 4 ^ (uintptr_t)name >> 14) % RECENT_REGIONS];
    if (*place && (*place)->name == name)
        return Py_NewRef((PyObject *)*place);
    if (!PyUnicode_Check(name))
        return call_helper("without_name", PyTuple_Pack(1, name));

    struct named *made = named_create(region_type, name), *old = made ? *place : NULL;
    if (made)
        *place = (struct named *)Py_NewRef((PyObject *)made);
    Py_XDECREF((PyObject *)old);
    return (PyObject *)made;
}

/* So that an object that holds one can be pickled, as multiprocessing does. */
static PyObject *reduce(struct named *self, PyObject *unused)
{
    (void)unused;
    PyObject *module = PyImport_ImportModule("jobprof._native");
    PyObject *maker = module ? PyObject_GetAttrString(module, "region") : NULL;
    Py_XDECREF(module);
    return maker ? Py_BuildValue("N(O)", maker, self->name) : NULL;
}

int regions_add_to(PyObject *module)
{
    static PyMethodDef methods[] = {{"__enter__", METHOD(enter), METH_NOARGS},
                                    {"__exit__", METHOD(leave), METH_FASTCALL},
                                    {"__reduce__", METHOD(reduce), METH_NOARGS},
                                    {0}};
    static PyGetSetDef properties[] = {{"name", (getter)get_name}, {0}};
    static PyType_Slot slots[] = {{Py_tp_doc, "What region(name) returns."},
                                  {Py_tp_methods, methods},
                                  {Py_tp_getset, properties},
                                  {Py_tp_call, (void *)decorate},
                                  {Py_tp_repr, (void *)describe},
                                  {Py_tp_dealloc, (void *)named_destroy},
                                  {0}};
    static PyType_Spec spec = {"jobprof.Region", sizeof(struct named), 0,
                               Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static PyMethodDef functions[] = {
        {"region", METHOD(region), METH_FASTCALL | METH_KEYWORDS,
         "region(name): a context manager, and a decorator. A decorator needs no name."},
        {0}};
    region_type = (PyTypeObject *)PyType_FromSpec(&spec);
    if (!region_type || PyModule_AddType(module, region_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
