/* The roster of a spool: which launch and which rank each journal and each task belongs to. */
#ifndef SEAL_ROSTER_H
#define SEAL_ROSTER_H

#include "spool/manifest.h"

struct roster_entry {
    const char *launch_id; /* the manifest's for the step's own tasks; another for each mpirun */
    const char *journal;   /* a file name; "" for the entry that stands for a task */
    int64_t rank, size, task;
    int64_t start_ns, launch_start_ns;
    int64_t end_ns;    /* 0 if the entry does not say */
    int64_t first_pid; /* its own, if Slurm or mpirun started it; else 0 */
    bool is_traced;
    bool is_errand; /* a child that was soon over, and left only what any program leaves */
};

/* Returns a table of entries, with launches in the order that they started, and within each by
 * rank and then by start. Tasks that only launched other steps are left out. */
struct table roster_read(const char *spool, const struct manifest *manifest,
                         const struct table *exits);

struct table roster_of(struct roster_entry entry);

#endif
