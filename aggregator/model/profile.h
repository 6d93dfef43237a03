/* A profile in memory: the tables of one rank, those of a merged step, and a job's steps. */
#ifndef MODEL_PROFILE_H
#define MODEL_PROFILE_H

#include "model/rows.h"

/* A rank and a step have the same tables, but for the shape of the tree's rows. */
struct profile {
    struct table launch; /* one row */
    struct table settings;
    struct table ranks;
    struct table tree; /* a rank's tree_row, or a step's merged_row */
    struct table sizes, peers, timeline, threads, communicators, metadata, warnings;
    struct table gpu_streams, gpu_durations, gpu_devices;
    /* A step's alone. */
    struct table calls; /* merged_row: each call's totals over all regions */
    struct table merge; /* one row */
};

enum profile_level {
    LEVEL_RANK,
    LEVEL_STEP,
};

struct profile_table {
    const char *name;
    struct table *table;
    bool is_optional; /* a file has it only if it has rows */
};

enum {
    MOST_PROFILE_TABLES = 16
};

void profile_init(struct profile *profile, enum profile_level level);
void profile_destroy(struct profile *profile);

/* Lists the tables that the profile's level has, and returns how many. */
size_t profile_tables(const struct profile *profile, struct profile_table *tables);

static inline const struct launch_row *profile_launch(const struct profile *profile)
{
    return profile->launch.rows;
}

/* Returns NULL if what was read from a file is safe to use, and otherwise what is wrong with it. */
const char *profile_fault(const struct profile *profile);

void profile_warn(struct profile *profile, int64_t rank, const char *text, int64_t count);

struct job {
    struct profile *steps;
    size_t step_count;
};

/* Returns the step of that launch, or NULL. `launch_id` may be NULL. */
struct profile *job_find_launch(const struct job *job, const char *launch_id);

/* Takes over `step`'s tables, in place of those of the same launch. A launch that is new to the job
 * gets `step_id`, with a suffix if another has that. Returns the step, until the next change. */
struct profile *job_put_step(struct job *job, struct profile *step, const char *step_id);

/* Into the order in which they started. */
void job_sort_steps(struct job *job);

void job_destroy(struct job *job);

#endif
