/* Stands in front of a real libcaliper, so that its regions are recorded too. Every call reaches
 * it. */
#ifndef ANNOTATIONS_CALIPER_H
#define ANNOTATIONS_CALIPER_H

#include "core/loader/binding.h"

extern struct binding caliper_binding;

#endif
