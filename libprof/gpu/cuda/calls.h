/* What each runtime or driver call is. That is told from its name, so calls that are newer than the
 * build's headers are known too. */
#ifndef CUDA_CALLS_H
#define CUDA_CALLS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MOST_CALL_IDS = 2048 /* in each domain; CUDA 13.0 has 807 driver calls */
};

enum call_trait {
    CALL_BLOCKS = 1 << 0,
    CALL_LAUNCHES = 1 << 1,
    CALL_RUNS_KERNEL = 1 << 2, /* copies, memsets and graphs may be empty, and leave no record */
    CALL_BEGINS_CAPTURE = 1 << 3,
    CALL_ENDS_CAPTURE = 1 << 4,
    CALL_ENDS_CONTEXT = 1 << 5,
    CALL_IS_TRIVIAL = 1 << 6, /* so frequent and so short that timing it would mostly time us */
};

struct call {
    unsigned traits;
    char name[76]; /* as the programmer wrote it */
};

/* `name` is CUPTI's, such as cudaMemcpy_ptds_v7000. */
struct call call_describe(const char *name);

/* Returns a description that lasts, or NULL if there is no name or the id is past the limit. Safe
 * from any thread. */
const struct call *call_find(bool is_driver, uint32_t id, const char *name);

#endif
