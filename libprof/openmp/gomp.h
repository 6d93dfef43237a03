/* GCC's OpenMP runtime, which has no interface for tools: stands in front of the functions that
 * compiled code calls. */
#ifndef OPENMP_GOMP_H
#define OPENMP_GOMP_H

#include "core/loader/binding.h"

extern struct binding gomp_binding;

#endif
