/* What a source adds to the analysis of a step. Each part is NULL if it has no need of it. */
#ifndef ANALYSIS_SOURCE_H
#define ANALYSIS_SOURCE_H

#include "analysis/rule.h"
#include "model/profile.h"

struct analysis;
struct gaps;
struct names;
struct rank_analysis;
struct waiter;

struct source_analysis {
    /* Returns what views show of the step beyond its tables, which analysis_summary then gives. It
     * reads no row of any rank. `release` frees what the summary holds, but not the summary. */
    void *(*summarise)(const struct profile *step);
    void (*release)(void *summary);
    /* Replaces, in the names of the tree's rows, those that it knows how to show better. */
    void (*name_rows)(const struct analysis *analysis, const char **names);

    /* The same pair for rank_analysis_summary. It has the tables of step_load_ranks, and may add
     * warnings. */
    void *(*summarise_ranks)(const struct profile *step, struct gaps *gaps);
    void (*release_ranks)(void *summary);

    /* Fills its tables of class TABLE_OF_DIGEST, which are empty. The step has its digest_row, and
     * no rule has run yet. */
    void (*fill_digest)(struct profile *step, const struct rank_analysis *ranks);

    /* Puts the waiters, which are by rank, in the calls that are in no tree. `profile` is a step or
     * a rank, and `texts` is to own what they then point to. */
    void (*place_waiters)(const struct profile *profile, struct waiter *waiters, size_t count,
                          struct names *texts);

    const struct rule *rules; /* ends with one that has no name */
};

#endif
