/* `loop`: an iterator that is a region from its first item to its last. */
#include "python/native/jobprof_types.h"

#include <pthread.h>

struct loop {
    struct named named;
    PyObject *items; /* NULL once it is over */
    long long index;
    bool is_open;
    pthread_t thread; /* that it is open in */
};

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"name", "items", "start", NULL};
    PyObject *name, *iterable;
    long long start = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "UO|L:loop", names, &name, &iterable,
                                     &start))
        return NULL;
    struct loop *self = (struct loop *)named_create(type, name);
    if (self && !(self->items = PyObject_GetIter(iterable)))
        Py_CLEAR(self);
    if (self)
        self->index = start;
    return (PyObject *)self;
}

/* The collector may run on any thread, and another's regions are not ours to end. */
static int finish(struct loop *self)
{
    Py_CLEAR(self->items); /* first: a generator may have regions open inside */
    if (self->is_open && pthread_equal(self->thread, pthread_self())) {
        jobprof_iteration_end(self->named.text);
        (recorder->end_alone ? recorder->end_alone : recorder->end)(self->named.text);
    }
    self->is_open = false;
    return 0;
}

/* The wait for an item belongs to the iteration before it, since there may be no item. */
static PyObject *next_item(struct loop *self)
{
    if (!self->items)
        return NULL;
    if (!self->is_open && recorder->begin) {
        recorder->begin(self->named.text);
        self->is_open = true;
        self->thread = pthread_self();
    }
    PyObject *items = Py_NewRef(self->items), *item = PyIter_Next(items);
    Py_DECREF(items);
    if (!item)
        finish(self);
    else if (self->is_open)
        jobprof_iteration_begin(self->named.text, self->index);
    self->index = (long long)((unsigned long long)self->index + 1);
    return item;
}

/* As __exit__ too, whose arguments it ignores. */
static PyObject *close_loop(struct loop *self, PyObject *unused)
{
    (void)unused;
    finish(self);
    Py_RETURN_NONE;
}

static PyObject *enter(PyObject *self, PyObject *unused)
{
    (void)unused;
    return Py_NewRef(self);
}

static PyObject *length_hint(struct loop *self, PyObject *unused)
{
    (void)unused;
    if (self->items && PyObject_HasAttrString(self->items, "__length_hint__"))
        return PyObject_CallMethod(self->items, "__length_hint__", NULL);
    Py_RETURN_NOTIMPLEMENTED;
}

static int traverse(struct loop *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->items);
    return 0;
}

static void destroy(struct loop *self)
{
    PyObject_GC_UnTrack(self);
    finish(self);
    named_destroy((PyObject *)self);
}

static PyMethodDef methods[] = {
    {"close", METHOD(close_loop), METH_NOARGS, "Ends the loop before its items do."},
    {"__enter__", enter, METH_NOARGS},
    {"__exit__", METHOD(close_loop), METH_VARARGS},
    {"__length_hint__", METHOD(length_hint), METH_NOARGS},
    {"__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "loop(name, items, start=0): yields the items, and times each iteration."},
    {Py_tp_new, (void *)create},
    {Py_tp_iter, (void *)PyObject_SelfIter},
    {Py_tp_iternext, (void *)next_item},
    {Py_tp_methods, methods},
    {Py_tp_traverse, (void *)traverse},
    {Py_tp_clear, (void *)finish},
    {Py_tp_dealloc, (void *)destroy},
    {0},
};

PyType_Spec loop_spec = {"jobprof.loop", sizeof(struct loop), 0,
                         Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE, slots};
