/* Everything that a report says about a step beyond its tables. Reports only lay this out. Sources
 * add to it through analysis/source.h. */
#ifndef ANALYSIS_ANALYSIS_H
#define ANALYSIS_ANALYSIS_H

#include "analysis/gaps.h"
#include "analysis/hang/hang.h"

enum {
    TOP_REGIONS = 3
};

/* A row of `calls`: a call or a GPU operation, over all regions. */
struct call_summary {
    const struct merged_row *row;
    int64_t sizes[SIZE_BUCKETS]; /* [0]: empty messages; [k]: from 2^(k-1) bytes */
    bool starts_or_ends_mpi;
    double mean_s; /* of one call */
};

/* What needs no row of any rank. Reals that were not measured are NaN, and integers NOT_KNOWN. */
struct analysis {
    const struct profile *step;
    const struct launch_row *launch;
    const struct digest_row *digest;
    struct call_summary *calls; /* one for each row of `step->calls`, by falling time */
    int64_t *tree_order;        /* depth first, with siblings by falling time */
    const struct merged_row *top_regions[TOP_REGIONS]; /* by falling self time */
    size_t top_region_count;
    bool has_device_work; /* a kernel, a copy or a memset */
    void *summaries[MOST_SOURCES];
    struct hang hang; /* the one part that reads every rank's rows, for a step that was cut off */
};

/* What needs the tables of step_load_ranks. The digest has the gist of it. */
struct rank_analysis {
    struct gaps gaps;
    void *summaries[MOST_SOURCES];
};

/* Each points into `step`. */
void analysis_create(const struct profile *step, struct analysis *analysis);
void rank_analysis_create(const struct profile *step, struct rank_analysis *analysis);

/* What a source's part in analysis/source.h has returned. Its own header has a typed accessor. */
static inline const void *analysis_summary(const struct analysis *a, const struct source *source)
{
    return a->summaries[source_index(source)];
}

static inline const void *rank_analysis_summary(const struct rank_analysis *ranks,
                                                const struct source *source)
{
    return ranks->summaries[source_index(source)];
}

/* Whether it has a call or a GPU operation of a kind from `first` to `last`. Those that
 * --region left out count, as they show that having none inside was measured. */
bool step_has_kinds(const struct profile *step, enum tree_kind first, enum tree_kind last);

/* Returns which of the tree's rows are the `most` selected regions with most time, where none comes
 * before its parent. Sets `*count` to how many there are to choose from. Free it. */
bool *analysis_longest_regions(const struct analysis *analysis, size_t most, size_t *count);

/* Return the values' indices from the largest down, and which are the `most` largest. Of equal
 * ones, the first comes first. Free the result. */
size_t *falling_order(const double *values, size_t count);
bool *largest_values(const double *values, size_t count, size_t most);

void analysis_destroy(struct analysis *analysis);
void rank_analysis_destroy(struct rank_analysis *analysis);

#endif
