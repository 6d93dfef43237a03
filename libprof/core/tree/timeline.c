#include "core/tree/timeline.h"

#include "core/facts.h"

#include <errno.h>

enum {
    FIRST_SHIFT = 18
}; /* bins of about 0.1 ms */

static void select_bin(struct thread *thread, int64_t index)
{
    uint32_t shift = thread->shared->shift;
    thread->bin = &thread->shared->bins[shift & 1][index];
    thread->bin_end = process.journal.header->start_ticks + ((index + 1) << shift);
}

void timeline_start(struct thread *thread)
{
    thread->shared->shift = FIRST_SHIFT;
    select_bin(thread, 0);
}

static void double_width(struct journal_thread *shared)
{
    const int64_t *narrow = shared->bins[shared->shift & 1];
    int64_t *wide = shared->bins[~shared->shift & 1];
    for (size_t i = 0; i < JOURNAL_TIMELINE_BINS; i++)
        wide[i] = 2 * i < JOURNAL_TIMELINE_BINS ? narrow[2 * i] + narrow[2 * i + 1] : 0;
    __atomic_store_n(&shared->shift, shared->shift + 1, __ATOMIC_RELEASE);
}

/* So that a rank that is killed still has recent figures. At most once a second. */
static void refresh_resources(void)
{
    static int64_t due_ns;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns < __atomic_load_n(&due_ns, __ATOMIC_RELAXED))
        return;
    __atomic_store_n(&due_ns, now_ns + 1000000000, __ATOMIC_RELAXED);
    int saved_errno = errno;
    facts_read_resources(&process.journal.header->resources);
    errno = saved_errno;
}

void timeline_add_across_bins(struct thread *thread, int64_t begin, int64_t end)
{
    if (thread->journal != (char *)process.journal.header) /* forked inside the call */
        return;
    struct journal_thread *shared = thread->shared;
    int64_t origin = process.journal.header->start_ticks;
    begin = begin > origin ? begin - origin : 0;
    end = end - origin > begin ? end - origin : begin;
    while (end >> shared->shift >= JOURNAL_TIMELINE_BINS)
        double_width(shared);

    for (int64_t index = begin >> shared->shift; index <= end >> shared->shift; index++) {
        select_bin(thread, index);
        int64_t until = thread->bin_end - origin < end ? thread->bin_end - origin : end;
        *thread->bin += until - begin;
        begin = until;
    }
    refresh_resources();
}
