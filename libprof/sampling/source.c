/* Sampling as a source, with the hardware counters and the counting of FLOPs that it drives. */
#include "core/options.h"
#include "core/pruned.h"
#include "core/rules.h"
#include "sampling/counters.h"
#include "sampling/flops/flops.h"
#include "sampling/records.h"
#include "sampling/sampler.h"

#include <stdlib.h>

static void process_starts(void)
{
    const char *counters = getenv(ENV_SAMPLE_COUNTERS), *exact = getenv(ENV_ROOFLINE_EXACT);
    sampler_settings = (struct sampler_settings){SAMPLE_USUAL_HZ, !counters || *counters != '0',
                                                 exact && *exact == '1'};
    options_read_limit(ENV_SAMPLE_RATE, SAMPLE_LEAST_HZ, SAMPLE_MOST_HZ, &sampler_settings.hz);
    call_paths = (struct call_paths){sampler_enter_region, sampler_leave_region, sampler_work_for,
                                     sampler_worked_for, sampler_launch_site};
}

static void forked(struct thread *thread)
{
    if (thread)
        sampling_state(thread)->open = NULL; /* their pages are not inherited */
    sampler_after_fork_in_child();
}

static bool thread_attached(struct thread *thread)
{
    sampler_adopt_thread(); /* it may be older than the sampler */
    counters_attach(thread);
    return sampling_state(thread)->open || (process.features & FEATURE_ROOFLINE);
}

static void thread_moved(struct thread *thread)
{
    if (sampling_state(thread)->open)
        counters_move(thread);
    flops_move();
}

static const struct record_rules records[] = {
    {RECORD_COUNTERS,
     {{RULE_REFERS, FIELD(journal_counters, node)},
      {RULE_ADD, SPAN(journal_counters, cycles, instructions)}}},
    {RECORD_FLOP_WINDOWS, {{RULE_ADD_WHOLE, SPAN(journal_flop_windows, ns, window_ns)}}},
    {RECORD_TALLIES,
     {{RULE_REFERS, SPAN(journal_tally, region, module)},
      {RULE_SAME, SPAN(journal_tally, shape.start, shape.kind)},
      {RULE_SAME, FIELD(journal_tally, shape.work)},
      {RULE_ADD_WHOLE, FIELD(journal_tally, count)},
      {RULE_ANY_BITS, FIELD(journal_tally, threads)}},
     ITEMS(journal_tallies, tallies, journal_tally, shape.kind)},
    {0},
};
_Static_assert(offsetof(struct journal_tallies, taken) == offsetof(struct journal_chunk, taken),
               "chunks begin alike");

static void reconcile(unsigned type, void *sum, void *more)
{
    struct journal_flop_windows *a = sum, *b = more;
    if (type == RECORD_FLOP_WINDOWS) {
        a->threads = b->threads > a->threads ? b->threads : a->threads;
        a->is_full |= b->is_full;
    }
}

static bool prune(struct journal_record *record, const struct pruned *pruned)
{
    if (record->type == RECORD_COUNTERS) {
        struct journal_counters *counters = (void *)record;
        counters->node = pruned_survivor(pruned->copy, counters->node);
    }
    /* No config of Caliper's has rooflines. */
    return record->type != RECORD_FLOP_WINDOWS && record->type != RECORD_TALLIES;
}

const struct source_hooks sampling_hooks = {
    .features = FEATURE_SAMPLE,
    .process_starts = process_starts,
    .objects_loaded = sampler_catch_up,
    .journal_created = sampler_describe,
    .flush = flops_collect,
    .forked = forked,
    .thread_starts = sampler_adopt_thread,
    .started_a_thread = sampler_after_creating_thread,
    .thread_attached = thread_attached,
    .thread_moved = thread_moved,
    .thread_ends = counters_detach,
    .records = records,
    .reconcile = reconcile,
    .prune = prune,
};
