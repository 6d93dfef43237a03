/* Hardware counters: cycles and instructions for each node of a thread's tree. They are read in
 * user space at each move, so they need no descriptor, no system call and no signal. */
#ifndef SAMPLING_COUNTERS_H
#define SAMPLING_COUNTERS_H

#include "core/thread.h"

struct thread_counters {
    struct counters *open; /* NULL unless the hardware counts for the thread */
    struct counters *kept; /* for the next thread, with its records */
};
SOURCE_THREAD_STATE(sampling, struct thread_counters)

/* Gives the thread its counters, if there are any, or takes them away. Neither changes errno. */
void counters_attach(struct thread *thread);
void counters_detach(struct thread *thread);

/* Notes in the header whether the kernel lets this process read hardware counters. */
void counters_probe(struct journal_header *header);

/* Books what they have counted to the node that the thread has just left. */
void counters_move(struct thread *thread);

/* Books what the hardware has counted so far, from the signal's handler. */
void counters_catch_up(void);

#endif
