/* Standard errors of sums over exchanges. Exchanges with one draw are kept or left out together,
 * even on different ranks, so their errors are added before they are squared. */
#ifndef SOURCES_WAITS_SAMPLED_ERRORS_H
#define SOURCES_WAITS_SAMPLED_ERRORS_H

#include "crew/crew.h"

enum {
    ERROR_GROUPS = 251
};

/* Of one figure. Draws are dealt into groups, whose sums are independent. Start it as zeros. */
struct figure_error {
    double groups[ERROR_GROUPS];
    uint8_t used[ERROR_GROUPS]; /* the groups that have something */
    bool is_used[ERROR_GROUPS];
    size_t count;
};

/* Of a step's total. Start it as zeros. */
struct error_sums {
    int64_t groups_ns[ERROR_GROUPS];
    int64_t errors_ns;
    /* The figures' variances, by the power of two of their error, so that no sum overflows. */
    int64_t variances[64];
};

void figure_error_add(struct figure_error *error, uint64_t draw, double ns);

/* Returns the figure's standard error, which is at most `most_ns`, and adds it to the step's.
 * Leaves `error` as zeros. */
int64_t figure_error_finish(struct figure_error *error, int64_t most_ns, struct error_sums *sums);

/* All processes call it together; it returns false if one is gone. Sets `shared` to the share of
 * each figure's variance that it must have in common with all others, for their total to get the
 * error that it has. */
bool errors_agree(struct error_sums *sums, const struct crew *crew, double *shared);

#endif
