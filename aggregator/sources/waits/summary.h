/* A step's waiting as a whole, and its causes: for the reports, `jobprof site` and the findings.
 * Each rank's own figures are in tables.h, and are loaded whenever a rule runs. */
#ifndef SOURCES_WAITS_SUMMARY_H
#define SOURCES_WAITS_SUMMARY_H

#include "analysis/analysis.h"
#include "model/rank_set.h"
#include "sources/waits/tables.h"

enum {
    MOST_DIGEST_CAUSES = 20
};

/* Over the ranks that were measured. A time that is no spread is their sum. */
struct waits_digest {
    int64_t method; /* WAITS_SAMPLED if that is any rank's */
    int64_t ranks;
    double window_s;
    struct spread wait, transfer, undecided, caused;
    double error_s;                /* the standard error of `wait.sum` */
    struct spread late_receiver;   /* a part of `wait` */
    double passed_on_s, in_turn_s; /* parts of `caused.sum` */
    struct spread sampled_wait;    /* NaN unless traced */
    double ideal_s, path_s;        /* of the step; either may be NaN */
    struct spread on_path;         /* the ranks' parts of the critical path; NaN unless traced */
    int64_t causes;                /* how many there are in all */
};

/* What some ranks did, alike, while others waited for them. Ranks that caused far less in the same
 * way have a row of their own. */
struct wait_cause {
    int64_t region;
    const char *function;                    /* as in rank_cause_row */
    int64_t doing;                           /* enum split_part */
    double caused_s, passed_on_s, in_turn_s; /* summed over the ranks that waited */
    const char *ranks;                       /* as "rank 2" or "ranks 0-1,3" */
    int64_t rank_count;
    int64_t top_rank; /* which caused most of it */
    double top_rank_s;
    /* The site at which the others waited most, and at least how long. "" if it is not known. */
    const char *call, *place; /* "MPI_Recv"; "solver.f90:212", or else a function */
    double waited_there_s;
    struct rank_set all_ranks; /* empty in the digest */
};

extern const struct schema waits_digest_schema, wait_cause_schema;

/* Returns NULL if no rank's waiting was measured. causes_digest_table has the first wait_causes. */
static inline const struct waits_digest *waits_digest(const struct profile *step)
{
    return waits_digest_table(step)->count ? waits_digest_table(step)->rows : NULL;
}

/* Of a sum over ranks: the mean over those that were measured. */
static inline double waits_per_rank(const struct profile *step, double sum_s)
{
    return waits_digest(step) ? sum_s / (double)waits_digest(step)->ranks : NAN;
}

/* A table of every wait_cause that is more than noise, by falling time. */
static inline const struct table *all_wait_causes(const struct rank_analysis *ranks)
{
    return rank_analysis_summary(ranks, &waits_source);
}

/* Returns the site with most waiting, or NULL. */
const struct site_row *waits_top_site(const struct profile *step);

/* As "solver.f90:212", or else its function; "" for the sum of many sites. Free it. */
char *waits_place_of(const struct site_key *site);

void *waits_summarise_ranks(const struct profile *step, struct gaps *gaps);
void waits_release_ranks(void *summary);
void waits_fill_digest(struct profile *step, const struct rank_analysis *ranks);

#endif
