/* The types of jobprof._native. _native.pyi has the contracts. */
#ifndef PYTHON_NATIVE_JOBPROF_TYPES_H
#define PYTHON_NATIVE_JOBPROF_TYPES_H

#include "python/native/common.h"

#include "annotations/recorder.h"

extern const struct jobprof_recorder *recorder;

/* How the objects of each type begin. */
struct named {
    PyObject ob_base;
    PyObject *name, *bytes;
    const char *text; /* in `bytes` */
};

/* Returns a zeroed object of the type with that name, or NULL. */
struct named *named_create(PyTypeObject *type, PyObject *name);
void named_destroy(PyObject *object);

extern PyType_Spec loop_spec, strand_spec;

/* Adds `Region` and `region`. */
int regions_add_to(PyObject *module);

#endif
