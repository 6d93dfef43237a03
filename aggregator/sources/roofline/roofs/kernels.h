/* The loops that find a core's peaks. */
#ifndef SOURCES_ROOFLINE_ROOFS_KERNELS_H
#define SOURCES_ROOFLINE_ROOFS_KERNELS_H

#include "sources/roofline/tables.h"

enum {
    KERNEL_BLOCK_BYTES = 1024, /* a buffer is aligned to this, and a multiple of it */
    MEMORY_KERNELS = 2,
};

/* Each returns the FLOPs that it did, or the bytes that it loaded and stored. */
typedef double compute_kernel(size_t turns);
typedef double memory_kernel(char *buffer, size_t bytes, size_t passes);

struct kernels {
    const char *instructions;
    compute_kernel *compute[ROOF_COUNT - MEMORY_ROOFS]; /* NULL where the CPU lacks one */
    /* Loads alone, and two loads to a store. Which is faster depends on the CPU and the level. */
    memory_kernel *memory[MEMORY_KERNELS];
};

extern const struct kernels portable_kernels;

/* Returns the sets that this CPU can run, the widest first, and then NULL. */
const struct kernels *const *kernels_of_cpu(void);

#endif
