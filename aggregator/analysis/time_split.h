/* Where the time went: that of a step as a whole, and that of each bin of its ranks. */
#ifndef ANALYSIS_TIME_SPLIT_H
#define ANALYSIS_TIME_SPLIT_H

#include "analysis/rank_bins.h"
#include "model/profile.h"
#include "util/error.h"

/* A rank's split as every report shows it. A rank that recorded none, as in format 5, has its time
 * in MPI and in waits for a GPU, and the rest is unexplained. */
struct time_split split_of_rank(const struct rank_row *rank);

struct split_stats split_stats_of(const struct table *ranks);

/* The mean rank's. */
struct time_split split_of_step(const struct split_stats *step);

/* The sum of the parts that were measured. */
double split_total_s(const struct time_split *split);

/* The parts add up to the elapsed time. All are NaN where the efficiencies were not measured. */
struct step_split {
    double compute_s;       /* the mean over ranks */
    double imbalance_s;     /* how much longer the slowest rank computes */
    double communication_s; /* the rest of the window; NaN if no MPI call was seen */
    double outside_s;       /* start-up, shut-down and pauses */
};

struct step_split step_split_of(const struct digest_row *digest);

enum time_part {
    PART_COMPUTE,
    PART_GPU_WAIT,
    PART_MPI,
    PART_OUTSIDE,    /* the window, as in step_split */
    PART_UNMEASURED, /* the whole life of a rank whose MPI time is not known */
    TIME_PARTS,
};

struct split_bin {
    int64_t present;           /* its other ranks are missing */
    int64_t measured;          /* those present whose MPI time is known */
    double mean_s[TIME_PARTS]; /* over those present; NaN if there is none */
    int64_t slowest_rank;      /* the one with most time outside MPI, or NOT_KNOWN */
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
