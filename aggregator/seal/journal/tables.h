/* Adds the records of a rank's processes to its tables: the tree and the others that are no
 * source's here, and the rest through the hooks of seal/source.h. */
#ifndef SEAL_JOURNAL_TABLES_H
#define SEAL_JOURNAL_TABLES_H

#include "model/profile.h"
#include "model/tree.h"
#include "seal/journal/reuse.h"
#include "seal/rank/input.h"

/* A rank while it is being built. Start it with the first three set, and the rank in `row`. */
struct sealed_rank {
    const struct rank_input *input;
    struct profile *profile;
    struct tree_index tree;
    struct rank_row row;      /* of `ranks`; a source fills in its own columns */
    int64_t start_ns, end_ns; /* monotonic */
    /* If its peak of memory is hidden by that of its launcher: the most that it can be. Else 0. */
    int64_t hidden_peak_bytes;
    struct source_states states;
    /* Of int64_t: the row of `call_sites` for each of its processes' `site_numbers`. It is filled
     * when the source of those finishes the rank. */
    struct table site_rows;
};

/* What the rank's own row needs from a process. Times are in seconds. */
struct process_times {
    bool uses_mpi;
    bool left_open;     /* some thread was inside a region or a call at the end */
    bool is_unbalanced; /* and not just in a GPU call, as libraries' own threads may be */
    double paused_s, window_s, mpi_s, init_s, init_pmix_s, finalize_s;
    /* This and `mpi_s` are sums over threads that take turns in MPI, or else the busiest one's. */
    struct timeline_row timeline;
};

/* One of its processes. Start it with the first four set. */
struct sealed_process {
    struct sealed_rank *rank;
    const struct journal_copy *journal;
    const struct roster_entry *entry;
    int64_t end_ns; /* monotonic; what is still open counts until then */

    double end; /* the same, in ticks of recorded time */
    struct process_times times;
    struct reuses reuses;
    /* For each JOURNAL_ALIGN bytes of the journal: the row of the tree plus one, or 0, of the node
     * there, or of a record that a source added to the tree. After add_to_tree, a node that has
     * served several regions may have the row of the folded ones; its journal_reuse has its own. */
    int64_t *tree_rows;
    double *thread_mpi_s; /* likewise: the time in MPI of the thread there */
    /* Likewise, once the source of sites has added the process: a number from 1 for the MPI call
     * site there, or for those calls of the node there that have none; or 0. */
    uint32_t *site_numbers;
};

void sealed_process_add_tables(struct sealed_process *process);
void sealed_process_destroy(struct sealed_process *process);

/* Works out `times.mpi_s` and the timeline anew, without the threads whose time is set to NaN. */
void sealed_count_mpi_time(struct sealed_process *process);

/* After the last process: completes the tree, has the sources finish, and folds the tables. It
 * frees the index of the tree and the sources' states. */
void rank_finish_tables(struct sealed_rank *rank);

/* Ticks are handled as doubles, so that no scribbled value can overflow. Never negative. */
double sealed_seconds(const struct sealed_process *process, double ticks);

/* Returns the tree's row of the node at any offset, or else of the nearest above it; or NOT_KNOWN.
 * A region that was only ever entered during a pause has none. */
int64_t sealed_row(const struct sealed_process *process, uint32_t node);

/* Returns the row of `call_sites` that one of `site_numbers` has led to, or NOT_KNOWN. */
static inline int64_t sealed_site_row(const struct sealed_rank *rank, uint32_t number)
{
    return number && number <= rank->site_rows.count
               ? *(const int64_t *)table_row(&rank->site_rows, number - 1)
               : NOT_KNOWN;
}

/* The same for add_to_tree: a node that has no row is given one. */
int64_t sealed_make_row(struct sealed_process *process, uint32_t offset);

/* Returns the offset of the node that a thread was in at the end. It may be of no node. */
uint32_t sealed_open_node(const struct sealed_process *process,
                          const struct journal_thread *thread);

/* How long the node's visit had lasted at the end, or 0 if it was not open. */
double sealed_open_s(const struct sealed_process *process, const struct journal_node *node);

#endif
