/* Notices AMD's runtimes as they register with rocprofiler-register, and loads the module. */
#ifndef GPU_ROCM_ENLIST_H
#define GPU_ROCM_ENLIST_H

#include "core/loader/binding.h"

extern struct binding rocm_binding;

#endif
