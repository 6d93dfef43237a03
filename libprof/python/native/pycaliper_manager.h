/* The part of pycaliper._native that serves ConfigManager. A manager is a capsule. */
#ifndef PYTHON_NATIVE_PYCALIPER_MANAGER_H
#define PYTHON_NATIVE_PYCALIPER_MANAGER_H

#include "python/native/common.h"

extern PyMethodDef manager_functions[];

#endif
