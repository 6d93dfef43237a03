/* Stands in front of the entry points of GCC's OpenMP runtime. */
#ifndef OPENMP_GOMP_H
#define OPENMP_GOMP_H

#include "core/binding.h"

extern struct binding gomp_binding;

#endif
