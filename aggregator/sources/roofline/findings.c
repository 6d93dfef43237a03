/* The rule on hot loops that run well below the roofs that bound them. */
#include "analysis/survey.h"

#include "sources/roofline/summary.h"
#include "util/alloc.h"

#include <math.h>

enum {
    MOST_LOOPS_NAMED = 4
};

#define MOSTLY_VECTOR 0.5
#define FAR_BELOW 0.3

static const char *advice_for(const struct roofline_point *loop)
{
    if (loop->share_of_bound < FAR_BELOW)
        return "So far below every roof, it waits for latency or does other work: look for "
               "scattered "
               "loads, branches, divisions and chains of dependent operations, and whether it "
               "could "
               "be vectorised.";
    if (loop->vector_share < MOSTLY_VECTOR && loop->bound != ROOF_DRAM)
        return "Most of its FLOPs are scalar. Ask the compiler why it does not vectorise the loop "
               "(-fopt-info-vec-missed, -Rpass-missed=loop-vectorize), and build for this CPU.";
    if (loop->bound < MEMORY_ROOFS)
        return "Move fewer bytes for each FLOP, or from a nearer cache: block or fuse loops, and "
               "go "
               "through memory in order.";
    return "Look for divisions, square roots and chains of dependent operations, and build for "
           "this CPU so that the compiler uses FMA and its widest vectors.";
}

static void find_loops_below_roofs(struct survey *s, struct finding_row *finding)
{
    struct roofline r;
    roofline_create(s->step, NULL, &r);
    const struct roofline_point *worst = NULL;
    const char *evidence = "";
    double worst_s = 0;
    size_t named = 0;
    for (const struct roofline_point *loop = r.loops; loop < END_OF(r.loops, r.loop_count);
         loop++) {
        if (!point_is_hot(loop) || loop->bound == ROOF_COUNT || loop->doubts)
            continue;
        /* Threads of other ranks may have run something else meanwhile. */
        double lost_s =
            fmin(loop->time_s, loop->incidence * s->recorded_s) * fmax(1 - loop->share_of_bound, 0);
        finding->stake_s += lost_s;
        if (lost_s > worst_s) {
            worst = loop;
            worst_s = lost_s;
        }
        if (named++ < MOST_LOOPS_NAMED)
            evidence = say(s, "%s%s%s takes %s of the time in code, at %s of the %s.", evidence,
                           *evidence ? " " : "", say_name(s, loop->name), PERCENT(loop->incidence),
                           PERCENT(loop->share_of_bound), roof_title(loop->bound));
    }
    if (worst) {
        finding->title = say(s, "%s runs at %s of its roof, the %s", say_name(s, worst->name),
                             PERCENT(worst->share_of_bound), roof_title(worst->bound));
        finding->evidence = evidence;
        finding->next_step = say(s, "%s `jobprof roofline` draws it.", advice_for(worst));
    }
    roofline_destroy(&r);
}

const struct rule roofline_rules[] = {
    {"below_roof", find_loops_below_roofs, STAGE_CODE, OF_RUN, 0.1},
    {0},
};
