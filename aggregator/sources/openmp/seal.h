/* A journal's OpenMP threads: their rows, and what the rank's own row says of them. */
#ifndef SOURCES_OPENMP_SEAL_H
#define SOURCES_OPENMP_SEAL_H

#include "model/profile.h"
#include "seal/journal/reader.h"

/* Sums over the outermost regions within the window. */
struct team_times {
    int64_t threads; /* the most in one */
    double region_s;
    /* And over their threads. */
    double member_s, busy_s, overhead_s;
    double mpi_s; /* a part of the busy time */
};

/* What still runs counts until `end`, in recorded time. `tree_rows` is as in journal_add_tables,
 * with the nodes' entries filled. */
struct team_times teams_add_rows(const struct journal_copy *journal, double end,
                                 const int64_t *tree_rows, struct profile *profile);

void team_times_add(struct team_times *sum, const struct team_times *more);

/* `rank` has its window and its MPI time. */
struct thread_times thread_times_of(const struct rank_row *rank, const struct team_times *teams);

#endif
