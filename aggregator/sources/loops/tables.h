/* The iterations of loops: their rows, and sums that do not depend on the order of adding. */
#ifndef SOURCES_LOOPS_TABLES_H
#define SOURCES_LOOPS_TABLES_H

#include "model/moments.h"
#include "model/profile.h"

enum {
    LOOP_BINS = 64
};

#define MOST_BIN_WIDTH (INT64_C(1) << 48)

/* The iterations of one of the tree's regions, over all threads; in a step, over all ranks. An
 * iteration's position is the number of those that its thread had ended there before. */
struct loop_row {
    int64_t node, threads, iterations;
    int64_t positions; /* the most iterations of any thread */
    /* The program's number for a position is first_index + position * index_step. Both are 0 if
     * it does not number them so, or not alike in all threads. */
    int64_t first_index, index_step;
    double time_s, shortest_s, longest_s, stddev_s;
    int64_t longest_rank, longest_position;
    int64_t bin_width; /* in positions; a power of two */
    double bin_iterations[LOOP_BINS], bin_s[LOOP_BINS];
    /* Not stored. */
    struct moments moments;
    unsigned __int128 bin_ns[LOOP_BINS];
};

extern const struct schema loop_schema;

/* Whether their bins cover their positions, as all other code assumes. */
bool loops_are_sound(const struct profile *profile, const struct table *rows);

/* Sorts by node, and adds up the rows of each. */
void loops_fold(struct table *loops);

/* Also drops those of regions whose names were folded: different loops make no series. */
void loops_fold_in_rank(struct profile *rank);

DECLARE_SOURCE(loops);

static inline struct table *loops_table(const struct profile *profile)
{
    return source_tables(profile, &loops_source);
}

#endif
