/* Finds the CUPTI that suits the program and the driver. docs/gpu-cuda.md gives the order. */
#ifndef CUDA_LOCATE_H
#define CUDA_LOCATE_H

/* Returns a handle from dlopen, or NULL. It loads one library at most, and makes no CUDA call. */
void *locate_cupti(void);

#endif
