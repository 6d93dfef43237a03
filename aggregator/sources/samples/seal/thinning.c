#include "sources/samples/seal/thinning.h"

#include "gpu/records.h"
#include "model/table.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

enum {
    CALLERS_OF_A_STEP = 1000000,
    LEAST_CALLERS = 2000,
    MOST_CALLERS = 20000,
};

static int compare_heaviest_first(const void *a, const void *b)
{
    return COMPARE(*(const double *)b, *(const double *)a);
}

/* Fills in each frame's time with all below it, and whether it is a caller. */
static void weigh(const struct journal_copy *journal, double *weights, bool *is_caller)
{
    size_t count = journal_frame_numbers(journal), *parents = xcalloc(count, sizeof *parents);
    const struct journal_gpu_totals *totals;
    for (uint32_t at = 0; (totals = journal_next(journal, &at, RECORD_GPU_TOTALS));)
        weights[journal_frame_number(journal, totals->frame)] += fmax((double)totals->ns, 0);
    const struct journal_frame *frame;
    for (struct frame_cursor at = {0}; (frame = journal_next_frame(journal, &at));) {
        size_t number = journal_frame_number(journal, at.frame);
        parents[number] = journal_frame_number(journal, frame->parent);
        is_caller[parents[number]] = true;
        weights[number] += ((double)frame->periods + (double)frame->cut_periods) *
                           journal->header->sample_period_ns;
    }
    for (size_t number = count; --number;) /* children before their parents */
        weights[parents[number]] += weights[number];
    free(parents);
}

bool *samples_find_rare_callers(const struct journal_copy *journal, const struct timed_calls *calls,
                                int64_t ranks)
{
    size_t count = journal_frame_numbers(journal), callers = 0;
    size_t most =
        (size_t)fmax(fmin(CALLERS_OF_A_STEP / fmax((double)ranks, 1), MOST_CALLERS), LEAST_CALLERS);
    double *weights = xcalloc(count, sizeof *weights), *sorted = xcalloc(count, sizeof *sorted);
    bool *is_rare = xcalloc(count, sizeof *is_rare);
    FOR_EACH_ROW (const struct timed_call, call, &calls->paths)
        weights[journal_frame_number(journal, call->frame)] += call->time_s * 1e9;
    weigh(journal, weights, is_rare);
    for (size_t number = 1; number < count; number++)
        if (is_rare[number])
            sorted[callers++] = weights[number];
    if (callers > most)
        qsort(sorted, callers, sizeof *sorted, compare_heaviest_first);
    for (size_t number = 0; number < count; number++)
        is_rare[number] &= callers > most && weights[number] <= sorted[most];
    free(weights);
    free(sorted);
    return is_rare;
}
