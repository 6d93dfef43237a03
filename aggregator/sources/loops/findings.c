/* The rule on a loop whose iterations get slower as it goes on. */
#include "analysis/survey.h"

#include "sources/loops/summary.h"
#include "sources/loops/tables.h"
#include "util/alloc.h"

#include <stdlib.h>

enum {
    LEAST_POSITIONS = 16
};

#define SLOWING_TREND 0.3

static void find_slowing_loop(struct survey *s, struct finding_row *finding)
{
    struct loop_summary *loops = loops_summarise(s->step), *worst = NULL;
    for (struct loop_summary *loop = loops; loop < END_OF(loops, loops_table(s->step)->count);
         loop++)
        if (loop->row->positions >= LEAST_POSITIONS && loop->trend >= SLOWING_TREND &&
            (!worst || loop->slowdown_s > worst->slowdown_s))
            worst = loop;
    if (worst) {
        /* A suspension lengthens an iteration, and what earlier rules have booked may be just what
         * grows. */
        double suspended_s = s->digest->elapsed_s - s->run_s;
        finding->stake_s = (worst->slowdown_s - suspended_s) * s->unbooked_s / s->recorded_s;
        finding->title =
            say(s, "The loop %s gets slower as it goes on", say_region(s, worst->row->node));
        finding->evidence = say(s,
                                "An iteration takes %s in the first quarter of its %s, and %s in "
                                "the last: %.3g times as long.",
                                TIME(worst->early_s), COUNT(worst->row->positions),
                                TIME(worst->late_s), 1 + worst->trend);
        finding->next_step = say(
            s,
            "Unless the work is meant to grow, look for data that piles up, a solver that needs "
            "more and more rounds, or a balance that drifts. %s shows which regions grow.",
            survey_had(s, FEATURE_TRACE) ? "The timeline that jobprof export writes"
                                         : "--profile=trace");
    }
    free(loops);
}

const struct rule loops_rules[] = {
    {"slowing_loop", find_slowing_loop, STAGE_TREND, OF_RUN, 0.1},
    {0},
};
