#include "sources/samples/seal/gaps.h"

#include "seal/journal/gaps.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_BINARIES_NAMED = 3
};

static const char *const of_sampler[SAMPLER_STATE_COUNT] = {
    [SAMPLER_WOULD_INTERRUPT] =
        ("a process was not sampled: this kernel's timers could interrupt its system calls, and "
         "perf events are not allowed; kernel.perf_event_paranoid must be 2 or less"),
    [SAMPLER_SIGNALS_WRAPPED] =
        ("a process was not sampled, as a sanitizer or another tool handles its signals, or it "
         "does not use the C library"),
    [SAMPLER_REFUSED] = "a process was not sampled, as the system refused it a timer or memory",
};

static const char *const of_binary[] = {
    [BINARY_UNREAD] = "it is damaged, or there was no time to read it",
    [BINARY_GONE] = "it was deleted, or is out of reach outside the job",
    [BINARY_CHANGED] = "it has changed since it was loaded",
};

static void warn_of_modules(const struct journal_copy *journal, struct binary *const *binaries,
                            int64_t rank, struct profile *profile)
{
    const struct journal_module *module;
    int named = 0;
    for (uint32_t at = 0; (module = journal_next(journal, &at, RECORD_MODULE));) {
        const struct binary *binary = binaries[at / JOURNAL_ALIGN];
        if (module->role == MODULE_UNKNOWN_PYTHON)
            gap_warn_once(profile, rank,
                          "Python's frames are shown as the interpreter's own: the sampler knows "
                          "CPython 3.11 to 3.14, with its global lock");
        if (!binary || binary->state == BINARY_WITHOUT_LINES || binary->state >= BINARY_WHOLE)
            continue;
        char *text = named++ >= MOST_BINARIES_NAMED
                         ? xstrdup("more binaries could not be read in full")
                     : binary->state == BINARY_LINES_UNREAD
                         ? xformat("%s has no source lines: its debug information is damaged, or "
                                   "there was no time to read it",
                                   binary->path)
                         : xformat("%s is shown by offsets, not names: %s", binary->path,
                                   of_binary[binary->state]);
        gap_warn_once(profile, rank, text);
        free(text);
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
        gap_warn_once(
            profile, rank,
            "the tree of call paths was full, so later ones are cut short; raise limits.journal");
    if (booked < 0.99 * all - few)
        gap_warn_once(profile, rank,
                      "samples were dropped, as the journal or its file system was full");
}

void sample_gaps_add_warnings(const struct journal_copy *journal, struct binary *const *binaries,
                              int64_t rank, struct profile *profile)
{
    const struct journal_header *header = journal->header;
    if (header->sampler < SAMPLER_STATE_COUNT && of_sampler[header->sampler])
        gap_warn_once(profile, rank, of_sampler[header->sampler]);
    if (header->sampler == SAMPLER_ON_TIMER &&
        header->sample_period_ns < 1000000000 / SAMPLE_MOST_TIMER_HZ)
        gap_warn_once(
            profile, rank,
            "perf events are not allowed here, so samples came only at the kernel's ticks, "
            "and each counts for several");
    if (header->unsampled_threads)
        profile_warn(profile, rank,
                     "a thread was not sampled to its end, as the system refused it a timer or "
                     "memory; `ulimit -v` or `ulimit -l` may leave no room",
                     header->unsampled_threads);
    if (header->counters == COUNTERS_SHARED)
        gap_warn_once(
            profile, rank,
            "cycles and instructions are too low, as other tools had the counters for a time");
    warn_of_tree(journal, rank, profile);
    warn_of_modules(journal, binaries, rank, profile);
}
