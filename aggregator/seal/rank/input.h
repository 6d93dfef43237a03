/* All that a rank is built from. */
#ifndef SEAL_RANK_INPUT_H
#define SEAL_RANK_INPUT_H

#include "seal/roster.h"
#include "seal/states.h"

struct rank_input {
    const char *spool;
    const struct manifest *manifest;
    const struct table *settings;
    unsigned features; /* of those settings */
    struct allocation allocation;
    int64_t rank, ranks;
    /* In the order in which they started. A task that was not instrumented has no journal. */
    const struct roster_entry *entries, *end;
    const struct task_exit *exit; /* the task that it ran under, or NULL */
    bool is_task;                 /* that task is the rank, and no launcher or script above it */
    bool is_live;                 /* it may be running, and `exit` only names its task */
    bool is_first_of_node;
    int64_t first_pid; /* of the process that Slurm or mpirun started, or 0 */
    struct resolver
        *resolver;            /* it has run on these journals; NULL if there is no time for names */
    struct rank_trace *trace; /* takes the traces; if NULL, a warning says that they are absent */
    struct source_states *spool_states;
};

#endif
