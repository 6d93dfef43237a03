/* AMD's OpenCL runs on HSA, so the SDK reports its work as well, and it must not count twice. */
#ifndef GPU_ROCM_OPENCL_H
#define GPU_ROCM_OPENCL_H

#include <stdbool.h>

/* Looks again at which libraries are loaded. It does not take the lock of dlopen. */
void opencl_look(void);

/* Whether work that was launched outside HIP is the OpenCL back end's to record. */
bool opencl_has_the_rest(void);

#endif
