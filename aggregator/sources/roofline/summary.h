/* A step's roofline: its roofs, a point for each loop and declaring region, and what bounds each.
 */
#ifndef SOURCES_ROOFLINE_SUMMARY_H
#define SOURCES_ROOFLINE_SUMMARY_H

#include "analysis/analysis.h"
#include "analysis/source.h"
#include "sources/roofline/tables.h"

enum precision {
    PRECISION_SINGLE,
    PRECISION_DOUBLE,
    PRECISION_BOTH,
};

/* Reasons to doubt a point's rate. */
enum doubt {
    DOUBT_DISTORTED = 1, /* counting slows it */
    DOUBT_UNCOUNTED = 2,
    DOUBT_BRIEF = 4, /* few samples fell in it */
    DOUBT_LAST = DOUBT_BRIEF,
};

struct roofline_point {
    char *name;
    const struct work_row *code;         /* one of its rows, or NULL */
    const struct declared_row *declared; /* or NULL */
    struct work_figures figures;         /* a declared one has none */
    double flops, bytes, threads;
    double time_s;    /* its own: the CPU time, over the threads that ran it */
    double incidence; /* of the sum of those times; for a declared one, of the elapsed time */
    double intensity, rate, vector_share;
    enum precision precision; /* of most of its FLOPs */
    unsigned doubts;
    bool has_joined_time;
    /* The lowest roof above it for its own cores, and its rate over that. ROOF_COUNT if none. */
    enum roof bound;
    double share_of_bound;
};

struct roofline {
    bool is_exact, is_joined;
    const char *cpu, *instructions;  /* of most of the cores; "" without roofs */
    double cores, roofs[ROOF_COUNT]; /* 0 for one that is not known */
    struct roofline_point overview;  /* of all counted code; or else of all declared work */
    bool is_overview_declared;
    double uncounted_share;
    struct roofline_point *loops, *declared; /* by falling time */
    size_t loop_count, declared_count;
};

/* It points into `step`. `timed` is NULL, or a sampled run whose functions' times are to be used.
 */
void roofline_create(const struct profile *step, const struct profile *timed,
                     struct roofline *roofline);
void roofline_destroy(void *summary);

/* For struct source_analysis: returns the roofline of the step alone. */
void *roofline_summarise(const struct profile *step);

static inline bool step_has_roofline(const struct profile *step)
{
    return work_table(step)->count || declared_table(step)->count;
}

/* It has one, but only for all ranks together. */
static inline bool roofline_is_withheld(const struct profile *step)
{
    return work_table(step)->is_withheld || declared_table(step)->is_withheld;
}

/* Whether it has a place on the plot. */
static inline bool point_is_drawn(const struct roofline_point *point)
{
    return point->intensity > 0 && point->rate > 0;
}

/* Whether it is one of those that reports speak of unasked. */
bool point_is_hot(const struct roofline_point *point);

/* Whether `--mode top-loops` shows it. */
bool point_is_top(const struct roofline *roofline, const struct roofline_point *point,
                  double least_incidence);

/* "L2 bandwidth", "DP vector FMA peak". */
const char *roof_title(enum roof roof);

/* One word for each. */
const char *doubt_label(enum doubt doubt);

static inline const struct roofline *roofline_summary(const struct analysis *a)
{
    return analysis_summary(a, &roofline_source);
}

extern const struct rule roofline_rules[]; /* in findings.c */

#endif
