/* `Strand`: the region of one generator or coroutine, with those that are open inside it. */
#include "python/native/jobprof_types.h"

enum {
    MORE_HELD = 4
};

struct strand {
    struct named named;
    struct jobprof_held *held;
    size_t count, capacity;
    unsigned depth; /* of its caller */
    bool is_counted, is_entered;
};

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"name", NULL};
    PyObject *name;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "U:Strand", names, &name))
        return NULL;
    return (PyObject *)named_create(type, name);
}

static PyObject *enter(struct strand *self, PyObject *unused)
{
    (void)unused;
    self->is_entered = recorder->resume != NULL;
    if (self->is_entered) {
        self->depth = recorder->depth();
        if (self->is_counted)
            recorder->resume(self->held, self->count);
        else
            recorder->begin(self->named.text);
        self->is_counted = true;
    }
    Py_RETURN_NONE;
}

static bool make_room(struct strand *self)
{
    struct jobprof_held *held =
        PyMem_Realloc(self->held, (self->capacity + MORE_HELD) * sizeof *held);
    if (held) {
        self->held = held;
        self->capacity += MORE_HELD;
    }
    return held != NULL;
}

static PyObject *leave(struct strand *self, PyObject *const *arguments, Py_ssize_t count)
{
    (void)arguments, (void)count;
    self->count = 0;
    while (self->is_entered && (self->count < self->capacity || make_room(self))) {
        self->count +=
            recorder->suspend(self->depth, self->held + self->count, self->capacity - self->count);
        self->is_entered = self->count == self->capacity;
    }
    Py_RETURN_NONE;
}

static void destroy(struct strand *self)
{
    PyMem_Free(self->held);
    named_destroy((PyObject *)self);
}

static PyMethodDef methods[] = {
    {"__enter__", METHOD(enter), METH_NOARGS}, {"__exit__", METHOD(leave), METH_FASTCALL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)create}, {Py_tp_methods, methods}, {Py_tp_dealloc, (void *)destroy}, {0}};

PyType_Spec strand_spec = {"jobprof._native.Strand", sizeof(struct strand), 0,
                           Py_TPFLAGS_IMMUTABLETYPE, slots};
