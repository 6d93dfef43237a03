/* The threads of OpenMP's parallel regions. */
#ifndef SOURCES_OPENMP_TABLES_H
#define SOURCES_OPENMP_TABLES_H

#include "model/profile.h"

/* The thread of one number in one of the tree's regions; in a step, over the ranks that had it. */
struct team_row {
    int64_t node, thread, ranks, calls;
    double busy_s, least_busy_s, most_busy_s; /* the sum over those ranks, and their extremes */
    __int128 busy_ns;                         /* not stored: as in a spread */
};

extern const struct schema team_schema;

/* Sorts by node and thread, and adds up the rows of each. */
void teams_fold(struct table *teams);
void teams_fold_in_rank(struct profile *rank);

bool teams_are_sound(const struct profile *profile, const struct table *rows);

DECLARE_SOURCE(openmp);

enum {
    TEAMS_TABLE,
    OPENMP_DIGEST_TABLE
};

static inline struct table *teams_table(const struct profile *profile)
{
    return source_tables(profile, &openmp_source) + TEAMS_TABLE;
}

#endif
