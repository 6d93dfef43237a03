/* The sampler's figures in the journal. Samples themselves lie in the tree of frames. */
#ifndef SAMPLING_RECORDS_H
#define SAMPLING_RECORDS_H

#include "core/stacks/records.h"

enum {
    RECORD_COUNTERS = 16,
};

enum {
    SAMPLE_LEAST_HZ = 1,
    SAMPLE_USUAL_HZ = 200,
    SAMPLE_MOST_TIMER_HZ = 250, /* a CPU-time timer fires only at the kernel's ticks */
    SAMPLE_MOST_HZ = 10000,
};

/* In the header. */
enum sampler_state {
    SAMPLER_OFF,
    SAMPLER_ON_TIMER,
    SAMPLER_ON_PERF,
    /* The rest say why it stepped aside. */
    SAMPLER_WOULD_INTERRUPT,
    SAMPLER_SIGNALS_WRAPPED,
    SAMPLER_REFUSED,
    SAMPLER_STATE_COUNT
};

enum counters_state {
    COUNTERS_OFF,
    COUNTERS_ON,
    COUNTERS_SHARED, /* with other users of them, so that some work went uncounted */
};

/* What one thread did in one node, outside those below it. */
struct journal_counters {
    struct journal_record record;
    uint32_t node;
    uint64_t cycles, instructions;
};

static inline bool journal_is_sampled(const struct journal_header *header)
{
    return header->sampler == SAMPLER_ON_TIMER || header->sampler == SAMPLER_ON_PERF;
}

#endif
