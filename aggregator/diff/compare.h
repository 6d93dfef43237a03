/* What changed from one step to another. It needs no row of any rank. Reals that were not measured
 * are NaN. */
#ifndef DIFF_COMPARE_H
#define DIFF_COMPARE_H

#include "diff/context.h"
#include "util/files.h"

enum scaling {
    SCALING_STRONG, /* the same work, shared among the ranks */
    SCALING_WEAK,   /* the same work for each rank */
};

/* As options and reports spell them. */
extern const char *const scaling_labels[2];

/* A figure in both steps. */
struct change {
    double of[SIDES];
    double ideal;  /* B's under perfect scaling; for equal rank counts, that is A's */
    double excess; /* B's less that */
    double share;  /* the excess over the ideal; NaN if that is 0 */
};

enum row_status {
    ROW_SLOWER,
    ROW_FASTER,
    ROW_SAME,
    ROW_APPEARED,
    ROW_VANISHED,
    ROW_UNMEASURED, /* one of the steps did not look for it */
};

extern const char *const row_status_labels[];

/* A region; or a call, a GPU operation or a function, over all regions. A step that lacks it has 0.
 */
struct row_change {
    enum tree_kind kind;
    enum row_status status; /* by `self` */
    char *name;             /* demangled; for a region, its path with slashes */
    const char *recorded_name;
    const struct table *tree; /* for a region, a step's tree that has it, and its row there */
    int64_t node;
    int64_t calls[SIDES];
    double calls_share;      /* by which those of the mean rank grew */
    struct change mean, max; /* of its time, over ranks */
    struct change self,
        max_self; /* without the regions or functions inside it; for the rest, as above */
};

struct step_diff {
    struct step_pair pair;
    struct table differences; /* difference_row */
    char *failures[SIDES];    /* as step_failure gives them */
    struct names notes;       /* sentences on what makes the figures hard to compare */
    bool ranks_differ;
    double ideal_factor; /* by which perfect scaling multiplies a time */
    /* Both are NaN unless both steps ran to their ends. */
    double speedup, scaling_efficiency;
    enum row_status status; /* of the elapsed time; unmeasured if there is no speed-up */
    struct change elapsed, startup, window;
    struct change outside_mpi, mpi;          /* means, within the window */
    struct change wait, transfer, undecided; /* means: the parts of the time in MPI */
    double wait_error_s;                     /* the standard error of `wait.excess` */
    struct change parts[SPLIT_PARTS];        /* of the mean rank's time split */
    struct row_change *rows; /* by falling excess of `self`, with the unmeasured last */
    size_t row_count;
    struct table functions[SIDES]; /* merged_row: the sampled ones, by their names */
};

/* The part of the time split that took most of the change in its direction, or SPLIT_PARTS if that
 * cannot be said. */
enum split_part diff_main_part(const struct step_diff *diff);

struct job_diff {
    const char *paths[SIDES];
    enum scaling scaling;
    struct step_diff *steps;
    struct step_pair *unpaired;
    size_t step_count, unpaired_count;
    bool lacks_steps[SIDES]; /* one in its folder could not be read */
};

/* Compares those of the pairs that are whole, under `diff->scaling`, and lists the rest. The
 * result points into their steps. */
void job_diff_add(struct job_diff *diff, const struct step_pair *pairs, size_t count);
void job_diff_destroy(struct job_diff *diff);

/* The side that has the step, of a pair that is not whole. */
static inline enum side lone_side(const struct step_pair *pair)
{
    return pair->steps[SIDE_A] ? SIDE_A : SIDE_B;
}

#endif
