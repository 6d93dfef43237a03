/* The split of one process: that of its leading thread. */
#ifndef SOURCES_SPLIT_PROCESS_H
#define SOURCES_SPLIT_PROCESS_H

#include "sources/split/tally.h"

struct process_split {
    struct lane lane;
    struct lane *beside; /* its other threads' calls on files and waits for a GPU; or NULL */
    struct split_evidence evidence;
    int64_t pid, parent;
    double cpu_s;     /* of all its threads, as far as is known */
    double cut_off_s; /* the time at its end that nothing explains */
    bool is_first, is_copy, is_sum, uses_mpi;
    bool leads; /* for its user to set */
};

/* Also adds the rows of its regions, and takes service threads and stops out of the process's time
 * in MPI. Returns false if the journal has no times of threads. */
bool process_split(struct sealed_process *process, const struct outside_view *outside,
                   struct process_split *split, struct table *blocked_regions);

#endif
