/* Annotations as a source. */
#include "annotations/caliper.h"
#include "annotations/records.h"
#include "annotations/roctx.h"
#include "core/rules.h"

#include <string.h>

static void note_taken_variable(struct journal_header *header)
{
    (void)header;
    process_note_if_taken(ENV_NVTX_INJECTION, NVTX_MODULE);
}

static const struct record_rules records[] = {
    {RECORD_METADATA, {{RULE_SAME, FIELD(journal_metadata, key)}}},
    {RECORD_LOOP}, /* it becomes a sum first */
    {RECORD_LOOP_SUM,
     {{RULE_REFERS, FIELD(journal_loop_sum, region)},
      {RULE_ADD, SPAN(journal_loop_sum, threads, iterations)},
      {RULE_MOST, FIELD(journal_loop_sum, positions)},
      {RULE_ADD, FIELD(journal_loop_sum, ticks)},
      {RULE_LEAST, FIELD(journal_loop_sum, shortest)},
      {RULE_MOST, FIELD(journal_loop_sum, longest)},
      {RULE_ADD_REAL, FIELD(journal_loop_sum, squares)},
      {RULE_ADD, SPAN(journal_loop_sum, bin_iterations, bin_ticks)}}},
    {RECORD_DECLARED_WORK,
     {{RULE_REFERS, FIELD(journal_declared_work, region)},
      {RULE_ADD_REAL, SPAN(journal_declared_work, flops, bytes)}}},
    {0},
};

static void settle(struct journal_record *record)
{
    struct journal_loop_sum sum;
    _Static_assert(sizeof sum <= sizeof(struct journal_loop), "it changes in place");
    if (record->type == RECORD_LOOP && record->size >= sizeof(struct journal_loop)) {
        loop_sum_of((void *)record, &sum);
        memcpy(record, &sum, sizeof sum);
    }
}

static void widen_bins(struct journal_loop_sum *loop, uint32_t shift)
{
    for (; loop->shift < shift && loop->shift < MOST_LOOP_SHIFT; loop->shift++) {
        for (size_t i = 0, from = 0; i < JOURNAL_LOOP_BINS; i++, from += 2) {
            bool is_filled = from < JOURNAL_LOOP_BINS;
            loop->bin_iterations[i] =
                is_filled ? loop->bin_iterations[from] + loop->bin_iterations[from + 1] : 0;
            loop->bin_ticks[i] =
                is_filled ? wrapping_sum(loop->bin_ticks[from], loop->bin_ticks[from + 1]) : 0;
        }
    }
}

static void reconcile_loops(struct journal_loop_sum *sum, struct journal_loop_sum *more)
{
    widen_bins(sum, more->shift);
    widen_bins(more, sum->shift);
    sum->squares += squares_between(sum->iterations, sum->ticks, more->iterations, more->ticks);
    if (more->longest > sum->longest)
        sum->longest_at = more->longest_at;
    if (!sum->iterations) {
        sum->first_index = more->first_index;
        sum->index_step = more->index_step;
    } else if (more->iterations &&
               (sum->first_index != more->first_index || sum->index_step != more->index_step)) {
        sum->first_index = sum->index_step = 0;
    }
}

static void reconcile(unsigned type, void *sum, void *more)
{
    if (type == RECORD_LOOP_SUM)
        reconcile_loops(sum, more);
}

const struct source_hooks annotations_hooks = {
    .features = FEATURE_REGIONS,
    .bindings = {&roctx_binding, &caliper_binding},
    .journal_created = note_taken_variable,
    .records = records,
    .settle = settle,
    .reconcile = reconcile,
};
