/* Builds a rank's profile from the journals of its processes and from how its task ended. */
#ifndef SEAL_RANK_RANK_H
#define SEAL_RANK_RANK_H

#include "model/profile.h"
#include "seal/trace/trace.h"
#include "sources/roofline/seal/launch_roofs.h"
#include "sources/samples/seal/tables.h"
#include "spool/manifest.h"

struct rank_sources {
    const char *spool;
    const struct manifest *manifest;
    const struct table *settings;
    struct allocation allocation;
    int64_t rank, ranks;
    const char *const *journals;  /* file names, in the order that the processes started */
    size_t journal_count;         /* 0 for a task that was not instrumented */
    const struct task_exit *exit; /* the task that it ran under, or NULL */
    bool is_task;                 /* that task is the rank, and no launcher or script above it */
    bool is_live;                 /* it may be running, and `exit` only names its task */
    bool is_first_of_node;
    int64_t first_pid;         /* of the process that Slurm or mpirun started, or 0 */
    struct resolver *resolver; /* it has run on these journals; NULL leaves samples out */
    struct rank_trace *trace;  /* takes the traces; if NULL, a warning says that they are absent */
    const struct counted_process *counted; /* one for each journal */
    const struct launch_roofs *roofs;
};

/* Fills every table of an empty rank profile but `launch`. Returns the name of the rank's program;
 * free it. */
char *rank_build(const struct rank_sources *sources, struct profile *profile);

#endif
