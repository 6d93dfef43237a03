/* Native call paths, which the source that walks stacks offers to the others. */
#ifndef CORE_CALL_PATHS_H
#define CORE_CALL_PATHS_H

#include <stdint.h>

/* Where a thread entered a parallel region. The call paths of its workers go on from there. */
struct fork_point;
struct fork_link;

/* All are NULL unless a source has set them as the process starts. None changes errno. */
struct call_paths {
    /* `caller` is where the runtime will return to. Returns NULL if that is not found; else give
     * the result to leave_parallel. */
    struct fork_point *(*enter_parallel)(const void *caller);
    void (*leave_parallel)(struct fork_point *point);

    /* On a worker; `point` may be NULL. */
    void (*work_for)(const struct fork_point *point);

    /* Returns the point that the calling thread works for, or NULL. */
    const struct fork_link *(*worked_for)(void);

    /* Returns a journal_launch_site for the calling thread's path and that region, or 0. */
    uint32_t (*launch_site)(uint32_t region);
};

extern struct call_paths call_paths __attribute__((visibility("hidden")));

#endif
