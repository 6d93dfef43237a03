/* Where the time went: that of a step as a whole, and that of each bin of its ranks. */
#ifndef ANALYSIS_TIME_SPLIT_H
#define ANALYSIS_TIME_SPLIT_H

#include "analysis/rank_bins.h"
#include "model/profile.h"
#include "util/error.h"

/* No part of it is measured. */
struct time_split split_unknown(void);

/* A rank's split as every report shows it. If it has none, all its time is unexplained. */
struct time_split split_of_rank(const struct rank_row *rank);

struct split_stats split_stats_of(const struct table *ranks);

/* The mean rank's. */
struct time_split split_of_step(const struct split_stats *step);

/* The sum of the parts that were measured. */
double split_total_s(const struct time_split *split);

/* Adds `more`, times `weight`. A part stays NaN only if it is so in both. */
void split_add(struct time_split *sum, const struct time_split *more, double weight);

/* Whether some ranks ran so much shorter than the step that shares of their own time hide it. */
bool split_lives_differ(const struct split_stats *step);

struct split_bin {
    int64_t present;        /* its other ranks are missing */
    int64_t measured;       /* those present whose MPI time is known */
    struct time_split mean; /* over those present; a part that none of them measured is NaN */
    int64_t slowest_rank;   /* of those that use MPI, the longest outside it; or NOT_KNOWN */
    double slowest_s;
    char *first_node, *last_node; /* NULL if no rank is present */
};

struct rank_split {
    struct rank_bins bins;
    struct split_bin *of_bin;
};

/* It reads the ranks' rows in bounded memory. Destroy the result even if this fails. */
int rank_split_create(const struct profile *step, size_t most_bins, struct rank_split *split,
                      struct error *error);
void rank_split_destroy(struct rank_split *split);

#endif
