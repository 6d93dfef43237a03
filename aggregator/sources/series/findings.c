/* The rule on memory that grows for as long as a rank runs. */
#include "analysis/survey.h"

#include "sources/series/summary.h"
#include "util/alloc.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_RISK 0.1
/* Of the run. Growth is judged after it, so imports that last longer look like a leak. */
#define WARM_UP_SHARE 0.25

static void find_memory_growth(struct survey *s, struct finding_row *finding)
{
    const struct rank_row *fastest = NULL;
    struct rank_set growing = {0};
    FOR_EACH_ROW (const struct rank_row, rank, &s->step->ranks) {
        if (rank->memory_growth > 0 && rank->memory_growth < 1e15) {
            rank_set_add(&growing, rank->rank);
            fastest = !fastest || rank->memory_growth > fastest->memory_growth ? rank : fastest;
        }
    }
    if (!fastest || survey_imports_share(s) > WARM_UP_SHARE) {
        free(growing.ranks);
        return;
    }
    const struct node_usage *first_full = NULL;
    double left_s = INFINITY;
    for (const struct node_usage *node = s->nodes->all;
         node < END_OF(s->nodes->all, s->nodes->count); node++) {
        double spare = (double)node->allocation.memory_bytes, rate = 0;
        for (size_t i = 0; i < node->count; i++) {
            spare -= fmax((double)node->ranks[i]->peak_memory_bytes, 0);
            rate += fmax(node->ranks[i]->memory_growth, 0);
        }
        if (rate > 0 && spare > 0 && spare / rate < left_s) {
            left_s = spare / rate;
            first_full = node;
        }
    }
    double elapsed_s = s->run_s;
    finding->stake_s = elapsed_s * fmin(fmax(elapsed_s / left_s, LEAST_RISK), 1);
    finding->title = say(s, "Memory grows steadily on %s", say_ranks(s, &growing));
    finding->evidence =
        say(s, "Rank %lld gains %s of resident memory a minute, with no sign of levelling off.%s",
            (long long)fastest->rank, SIZE((int64_t)(60 * fastest->memory_growth)),
            first_full ? say(s, " At that rate, the %s on %s would last %s longer.",
                             SIZE(first_full->allocation.memory_bytes),
                             say_name(s, first_full->name), TIME(left_s))
                       : "");
    finding->next_step =
        "Unless the data is meant to grow, look for what each iteration allocates and "
        "never frees: buffers, MPI requests, datatypes and communicators, or cached results.";
    free(growing.ranks);
}

const struct rule series_rules[] = {
    {"memory_growth", find_memory_growth, STAGE_TREND, AT_RISK},
    {0},
};
