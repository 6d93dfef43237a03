/* A profile in memory: the tables of one rank, those of a merged step, and a job's steps. */
#ifndef MODEL_PROFILE_H
#define MODEL_PROFILE_H

#include "model/digest.h"
#include "model/gaps.h"
#include "model/rows.h"
#include "model/source.h"

enum backing_state {
    BACKING_SOUND,   /* as far as is known */
    BACKING_DAMAGED, /* so that a table could not be copied */
    BACKING_GONE,    /* it was closed, and has been replaced or removed since */
};

/* The file in which a step has left rows. */
struct backing {
    const char *path;
    /* Appends some rows of the table of that name, or returns -1. */
    int (*read)(struct backing *backing, const char *name, size_t first, size_t count,
                struct table *rows);
    void (*release)(struct backing *backing);
    enum backing_state state;
};

/* What merge/filter.h has narrowed a step to. No file holds it, and a whole step's is all zeros. */
struct selection {
    char *steps;        /* the ids that were asked for, or NULL */
    char *ranks;        /* a list of journal/filters.h, or NULL */
    char *regions;      /* the patterns, with ", " between, or NULL */
    int64_t rank_count; /* of those launched, how many are in `ranks` */
    /* Some rank was left out, so what is kept only as a sum over ranks is not known. */
    bool lacks_sums;
    const char *also_lacked; /* a source's words for that, to follow "message sizes"; or NULL */
    bool shares_devices;     /* with ranks that were left out */
    /* With `regions`: which of the tree's rows only lead to them, and the efficiencies of the time
     * inside them. */
    bool *is_above;
    struct efficiency efficiency;
    unsigned kinds_outside; /* a bit for each tree_kind that the ranks have outside `regions` */
};

enum {
    MOST_SOURCE_TABLES = 60,
    MOST_PROFILE_TABLES = 84,
    MOST_SHARED_TABLES = 16,
    /* A step whose ranks' rows take no more than this is held in memory whole. An open file would
     * take as much. */
    SMALL_STEP_BYTES = 512 << 10,
};

/* A rank's tables, or a step's. model/declarations.c declares those that have names here. */
struct profile {
    struct table launch; /* one row */
    struct table settings;
    struct table tree; /* a rank's tree_row, or a step's merged_row */
    struct table sizes, metadata;
    /* In a step, these are sorted by rank, and reached through model/rank_tables.h. */
    struct table ranks, warnings, peers, timeline, threads, communicators;
    struct table of_sources[MOST_SOURCE_TABLES]; /* see source_tables */
    /* A step's alone. */
    struct table rank_trees; /* sorted and reached likewise */
    struct table calls;      /* merged_row: each call's totals over all regions */
    struct table merge;      /* one row */
    struct digest digest;
    struct backing *backing; /* NULL if all rows are in memory */
    struct selection selection;
};

enum profile_level {
    LEVEL_RANK,
    LEVEL_STEP,
};

void profile_init(struct profile *profile, enum profile_level level);
void profile_destroy(struct profile *profile);

struct profile_table {
    const struct table_declaration *declared;
    struct table *table;
    size_t index; /* the same in every profile, and below MOST_PROFILE_TABLES */
};

/* Goes through the tables that the profile's level has, class by class. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `at` declares a variable */
#define FOR_EACH_TABLE(at, profile) \
    for (struct profile_table at = {0}; profile_next_table(profile, &at);)
/* NOLINTEND(bugprone-macro-parentheses) */
bool profile_next_table(const struct profile *profile, struct profile_table *at);

/* Returns this profile's counterpart of another's table. */
struct table *same_table_in(const struct profile *profile, struct profile_table table);

/* Lists those of a step that are written in shares, and returns how many. */
size_t step_shared_tables(const struct profile *step,
                          struct profile_table tables[MOST_SHARED_TABLES]);

static inline bool profile_is_step(const struct profile *profile)
{
    return profile->merge.schema != NULL;
}

static inline const struct launch_row *profile_launch(const struct profile *profile)
{
    return profile->launch.rows;
}

/* NULL until it has been computed; every step that merge/gather.h gives has one. */
static inline const struct digest_row *step_digest(const struct profile *step)
{
    return step->digest.overview.rows;
}

/* Whether a rank, missing or not, is one that the step is about; and how many are. */
bool step_selects_rank(const struct profile *step, int64_t rank);
int64_t step_selected_ranks(const struct profile *step);

/* Whether a row of the tree is there only as part of the path to the selected regions. Its figures
 * are still those of all of it. */
static inline bool step_row_is_above(const struct profile *step, int64_t row)
{
    return step->selection.is_above && step->selection.is_above[row];
}

/* Returns NULL if what was read from a file is safe to use, and otherwise what is wrong with it,
 * until the next call. */
const char *profile_fault(const struct profile *profile);

/* Likewise, for some rows of one of its tables. */
const char *profile_rows_fault(const struct profile *profile,
                               const struct table_declaration *declared, const struct table *rows);

/* Makes the rows that refer to the tree's row `n` refer to `new_rows[n]`. */
void profile_renumber(struct profile *profile, const int64_t *new_rows);

/* Joins the rows that a rank's threads, processes or folded regions have kept apart. */
void rank_fold_tables(struct profile *rank);

struct job {
    struct profile *steps;
    size_t step_count;
};

/* Returns the step of that launch, or NULL. `launch_id` may be NULL. */
struct profile *job_find_launch(const struct job *job, const char *launch_id);

/* Gives `step` the id that its launch has in the job. A launch that is new to the job gets
 * `step_id`, with a suffix if another has that. */
void job_name_step(const struct job *job, struct profile *step, const char *step_id);

/* Names `step` likewise, and takes over its tables, in place of those of the same launch. Returns
 * the step, until the next change. */
struct profile *job_put_step(struct job *job, struct profile *step, const char *step_id);

/* Into the order in which they started. */
void job_sort_steps(struct job *job);

void job_destroy(struct job *job);

#endif
