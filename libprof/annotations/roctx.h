/* ROCTx: stands in front of AMD's annotation libraries, and records their ranges and marks. */
#ifndef ANNOTATIONS_ROCTX_H
#define ANNOTATIONS_ROCTX_H

#include "core/loader/binding.h"

extern struct binding roctx_binding;

#endif
