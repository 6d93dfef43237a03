/* Stands in front of Caliper's own library, where a program is linked to that. */
#ifndef CALIPER_REAL_H
#define CALIPER_REAL_H

#include "core/binding.h"

extern struct binding caliper_binding;

#endif
