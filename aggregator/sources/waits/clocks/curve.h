/* Fits one clock to those that have been placed before it.
 *
 * Its correction, the common time less its own, has to lie above some limits and below others. The
 * middle of that range is no good: if the clock's ranks are always late, one side is loose by all
 * of their lateness. But a call that waited ended soon after its partner came, so its limit is
 * known to be tight. Such a limit is a *hint*, and the hints say where in the range the truth is.
 */
#ifndef SOURCES_WAITS_CLOCKS_CURVE_H
#define SOURCES_WAITS_CLOCKS_CURVE_H

#include "model/table.h"

enum hint_grade {
    NO_HINT,
    WEAK_HINT, /* the call may have waited for something else */
    SURE_HINT,
};

/* Times and corrections are in nanoseconds, each from an origin of the caller's. */
struct clock_limit {
    double time, correction;
    double slack;    /* of a hint: how far from the limit the truth is expected */
    double waited;   /* of a message's hint: how long its call took. INFINITY for a meeting's */
    double transfer; /* of a hint: how long the exchange takes if nobody is late */
    int side;        /* 1 if the truth lies above it, and -1 if below */
    enum hint_grade grade;
};

struct curve_problem {
    struct table limits; /* which the fit sorts and thins */
    double identity;     /* the correction that leaves the clock as it is */
    double tolerance;    /* by how much the other clocks' own errors may make limits cross */
    /* MPI_Init, if both sides have it: the correction if all left it together, and its range. */
    bool has_init;
    double init_time, init_correction, init_least, init_most;
};

struct curve_point {
    double time, correction;
};

struct curve {
    struct table points; /* by time; none if the clock is best left as it is */
    double slope_before, slope_after;
    double doubt;
};

extern const struct schema clock_limit_schema;

/* It needs a limit or MPI_Init. Clear the curve's points afterwards. */
struct curve curve_fit(struct curve_problem *problem);

#endif
