#include "sources/samples/seal/warnings.h"
#include "model/warnings.h"
#include "sources/samples/gaps.h"

#include <string.h>

enum {
    MOST_BINARIES_NAMED = 3
};

static const struct gap *const of_sampler[SAMPLER_STATE_COUNT] = {
    [SAMPLER_WOULD_INTERRUPT] = &samples_gaps[GAP_SAMPLER_WOULD_INTERRUPT],
    [SAMPLER_SIGNALS_WRAPPED] = &samples_gaps[GAP_SAMPLER_SIGNALS_WRAPPED],
    [SAMPLER_REFUSED] = &samples_gaps[GAP_SAMPLER_REFUSED],
};

static const struct gap *const of_binary[BINARY_WHOLE] = {
    [BINARY_UNREAD] = &samples_gaps[GAP_BINARY_UNREAD],
    [BINARY_GONE] = &samples_gaps[GAP_BINARY_GONE],
    [BINARY_CHANGED] = &samples_gaps[GAP_BINARY_CHANGED],
    [BINARY_LINES_UNREAD] = &samples_gaps[GAP_BINARY_LINES_UNREAD],
};

static void warn_of_modules(const struct journal_copy *journal, struct binary *const *binaries,
                            bool hides_folders, int64_t rank, struct profile *profile)
{
    const struct journal_module *module;
    int named = 0;
    for (uint32_t at = 0; (module = journal_next(journal, &at, RECORD_MODULE));) {
        const struct binary *binary = binaries[at / JOURNAL_ALIGN];
        if (module->role == MODULE_UNKNOWN_PYTHON)
            profile_warn_once(profile, rank, &samples_gaps[GAP_PYTHON_UNKNOWN], NULL);
        if (!binary || binary->state == BINARY_WITHOUT_LINES || binary->state >= BINARY_WHOLE)
            continue;
        if (named++ < MOST_BINARIES_NAMED)
            profile_warn_once(profile, rank, of_binary[binary->state],
                              hides_folders ? basename(binary->path) : binary->path);
        else
            profile_warn_once(profile, rank, &samples_gaps[GAP_MORE_BINARIES_UNREAD], NULL);
    }
}

static void warn_of_tree(const struct journal_copy *journal, int64_t rank, struct profile *profile)
{
    double booked = 0, cut = 0, all = (double)journal->header->sample_periods;
    bool was_full = false;
    const struct journal_frame *frame;
    for (struct frame_cursor at = {0}; (frame = journal_next_frame(journal, &at));) {
        booked += (double)frame->periods + (double)frame->cut_periods;
        cut += (double)frame->cut_periods;
        was_full |= frame->key.kind == FRAME_NOTE && frame->key.place == NOTE_NO_ROOM;
    }
    /* A few may have met a lock, or the end of the process. */
    double few = 2.0 * (journal->header->processes ? journal->header->processes : 1);
    if (was_full || cut > 0.001 * all + few)
        profile_warn_once(profile, rank, &samples_gaps[GAP_CALL_PATHS_FULL], NULL);
    if (booked < 0.99 * all - few)
        profile_warn_once(profile, rank, &samples_gaps[GAP_SAMPLES_DROPPED], NULL);
}

void sample_gaps_add_warnings(const struct journal_copy *journal, struct binary *const *binaries,
                              bool hides_folders, int64_t rank, struct profile *profile)
{
    const struct journal_header *header = journal->header;
    if (header->sampler < SAMPLER_STATE_COUNT && of_sampler[header->sampler])
        profile_warn_once(profile, rank, of_sampler[header->sampler], NULL);
    if (header->sampler == SAMPLER_ON_TIMER &&
        header->sample_period_ns < 1000000000 / SAMPLE_MOST_TIMER_HZ)
        profile_warn_once(profile, rank, &samples_gaps[GAP_SAMPLES_AT_TICKS], NULL);
    profile_warn(profile, rank, &samples_gaps[GAP_THREAD_UNSAMPLED], NULL,
                 header->unsampled_threads);
    if (header->counters == COUNTERS_SHARED)
        profile_warn_once(profile, rank, &samples_gaps[GAP_COUNTERS_SHARED], NULL);
    warn_of_tree(journal, rank, profile);
    warn_of_modules(journal, binaries, hides_folders, rank, profile);
}
