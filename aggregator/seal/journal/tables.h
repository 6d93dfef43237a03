/* Adds the records of one process's journal to the tables of its rank. */
#ifndef SEAL_JOURNAL_TABLES_H
#define SEAL_JOURNAL_TABLES_H

#include "model/profile.h"
#include "model/tree.h"
#include "sources/openmp/seal.h"

/* What the rank's own row needs from a process. Times are in seconds. */
struct process_times {
    bool uses_mpi;
    bool left_open;     /* some thread was inside a region or a call at the end */
    bool is_unbalanced; /* and not just in a GPU call, as libraries' own threads may be */
    double paused_s, window_s, mpi_s, init_s, init_pmix_s, finalize_s;
    double gpu_call_s, gpu_wait_s; /* within the window, of the thread with the most */
    /* This and `mpi_s` are sums over threads that take turns in MPI, or else the busiest one's. */
    struct timeline_row timeline;
    struct team_times teams;
};

/* What is still open counts until `end_monotonic_ns`. `tree` indexes the rank's tree. `tree_rows`
 * has a zeroed entry for each JOURNAL_ALIGN bytes of the journal; those of nodes and of GPU totals
 * become their row of the tree plus one, if they have one. A node that has served several
 * regions may get the row of the folded ones; the entry of its journal_reuse has its own. */
struct process_times journal_add_tables(const struct journal_copy *journal,
                                        int64_t end_monotonic_ns, int64_t rank,
                                        struct profile *profile, struct tree_index *tree,
                                        int64_t *tree_rows);

/* After the last journal: derives self and MPI times. */
void journal_finish_tables(struct profile *profile);

#endif
