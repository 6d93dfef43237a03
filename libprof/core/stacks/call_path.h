/* Makes a thread's call path as a report is to show it: Python's frames in place of the
 * interpreter's, an MPI call in place of the library's, and a worker's below the thread that it
 * works for. It is safe in a signal handler, and may change errno. */
#ifndef CORE_STACKS_CALL_PATH_H
#define CORE_STACKS_CALL_PATH_H

#include "core/stacks/python.h"
#include "core/stacks/unwind.h"

enum {
    MOST_FRAMES = 512
};

/* A fork point, as it was when a worker joined. */
struct fork_link {
    const struct fork_point *point;
    unsigned visit;
};

struct fork_point {
    unsigned visit; /* odd while the region runs */
    struct registers registers;
    uintptr_t python_top;
    struct fork_link outer;
};

/* Room for the work, which is too much for a signal handler's stack. */
struct walker {
    struct unwinder unwinder;
    struct python_reader python;
    struct registers registers; /* where to start; used up */
    struct fork_link link;

    struct native_frame natives[MOST_FRAMES];
    struct python_frame pythons[MOST_FRAMES];
    struct frame_key keys[MOST_FRAMES]; /* the result, innermost first */
    size_t key_count;
};

enum path_end {
    ENDS_AT_LEAF,
    ENDS_IN_WRAPPER, /* of ours, which is left out */
    ENDS_IN_MPI,     /* where the library's frames are left out, */
    ENDS_IN_GPU,     /* and likewise the runtime's */
};

/* Adds the path to the keys that are there. */
void call_path_add(struct walker *walker, enum path_end end);

void call_path_add_key(struct walker *walker, struct frame_key key);

#endif
