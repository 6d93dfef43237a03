#ifndef ANNOTATIONS_ROCTX_H
#define ANNOTATIONS_ROCTX_H

#include "core/binding.h"

extern struct binding roctx_binding;

#endif
