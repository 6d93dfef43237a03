/* The test behind `jobprof diff --fail-above`, as docs/diff.md defines it. */
#ifndef DIFF_CHECK_H
#define DIFF_CHECK_H

#include "diff/compare.h"

struct guard {
    const char *text; /* as the user wrote it */
    enum {
        GUARD_ELAPSED,
        GUARD_WINDOW,
        GUARD_ROWS,
    } target;
    enum tree_kind kind; /* of those rows */
    const char *pattern;
};

/* Reads "elapsed", "window", or "region", "mpi", "kernel" or "function" with or without ":PATTERN".
 * The result points into `text`. */
int guard_parse(const char *text, struct guard *guard, struct error *error);

struct check_rules {
    double limit;   /* the share by which a time may grow */
    double noise_s; /* growth that never counts; NaN for the default */
    bool scaling_was_chosen;
    struct guard *guards;
    size_t guard_count;
};

struct regression {
    const struct step_diff *step;
    const char *kind; /* "elapsed", "window", or the label of a row's kind */
    const char *name; /* the row's, or NULL */
    bool is_max;      /* it is the row's longest time on any rank, and not its mean */
    const struct change *change;
};

enum verdict {
    VERDICT_PASSED,
    VERDICT_REGRESSED,
    VERDICT_UNDECIDED, /* nothing regressed, but not all that is guarded could be tested */
};

extern const char *const verdict_labels[];

struct check {
    const struct check_rules *rules;
    enum verdict verdict;
    struct regression *regressions; /* by falling excess */
    size_t regression_count;
    struct names doubts;  /* sentences on what could not be tested */
    int64_t tested;       /* totals and rows */
    int64_t within_noise; /* those of them that only the noise floor let pass */
};

/* The result points into both. */
void check_create(const struct job_diff *diff, const struct check_rules *rules,
                  struct check *check);
void check_destroy(struct check *check);

#endif
