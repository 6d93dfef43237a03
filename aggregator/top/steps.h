/* A glance, step by step: its ranks in groups of those that are alike, and any hang. */
#ifndef TOP_STEPS_H
#define TOP_STEPS_H

#include "top/glance.h"

/* What a rank, or the mean rank of a group, has done. What is not known is NaN. */
struct activity {
    struct time_split recent, so_far;
    /* Of the recent time: the shares in MPI, waiting for a GPU and in neither; and the CPU time for
     * each second. */
    double outside, mpi, gpu;
    double cores;
};

struct rank_group {
    struct rank_set ranks;
    const struct glanced_rank *example; /* of those in its commonest place, the longest there */
    size_t in_place;                    /* how many are there */
    struct activity activity;           /* the mean */
    int64_t most_resident_bytes;
    bool is_awaited;
    double oddness;
};

struct live_step {
    const struct glanced_step *step;
    const struct glanced_rank *ranks; /* by rank */
    struct activity *activities;      /* one for each of them */
    size_t rank_count, node_count;
    double elapsed_s;
    struct hang hang;
    struct rank_group *groups; /* those that others wait for, and then from the least usual */
    size_t group_count;
};

struct live_steps {
    struct live_step *all; /* by their starts */
    size_t count;
};

/* It sorts the glance's tables, and points into them. */
void live_steps_create(struct glance *glance, struct live_steps *steps);
void live_steps_destroy(struct live_steps *steps);

#endif
