#include "gpu/busy.h"

#include "journal/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LOCK_TRIES = 2000,
    LOCK_PAUSE_US = 250,
};

/* Sorted spans with gaps between them. A process may be killed in the middle of a change, so
 * disorder must cost nothing but precision. */
struct history {
    int64_t horizon; /* what ended before it has been forgotten */
    uint64_t count;
    struct span spans[];
};

/* Shell's sort: qsort calls malloc, and batches are nearly in order. */
static void sort_spans(struct span *spans, size_t count)
{
    static const size_t steps[] = {301, 57, 10, 1};
    for (size_t s = 0; s < sizeof steps / sizeof *steps; s++) {
        for (size_t step = steps[s], i = step; i < count; i++) {
            struct span moved = spans[i];
            size_t at = i;
            for (; at >= step && spans[at - step].begin > moved.begin; at -= step)
                spans[at] = spans[at - step];
            spans[at] = moved;
        }
    }
}

/* Joins sorted spans that meet, and returns how many are left. Adds up what was covered twice. */
static size_t join_spans(struct span *spans, size_t count, uint64_t *overlap)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct span next = spans[i], *last = kept ? &spans[kept - 1] : NULL;
        if (!last || next.begin > last->end) {
            spans[kept++] = next;
            continue;
        }
        *overlap += (uint64_t)(next.end < last->end ? next.end : last->end) - (uint64_t)next.begin;
        if (next.end > last->end)
            last->end = next.end;
    }
    return kept;
}

/* From the back, so that only the spans which are later than the batch's first are touched. */
static uint64_t merge_into(struct history *history, size_t known, const struct span *batch,
                           size_t count)
{
    struct span *spans = history->spans;
    size_t total = known + count;
    for (size_t at = total; count;)
        spans[--at] = known && spans[known - 1].begin > batch[count - 1].begin ? spans[--known]
                                                                               : batch[--count];
    size_t first = known ? known - 1 : 0;
    uint64_t overlap = 0;
    total = first + join_spans(spans + first, total - first, &overlap);
    if (total > BUSY_MOST_SPANS) {
        size_t forgotten = total - BUSY_MOST_SPANS / 2;
        history->horizon = spans[forgotten - 1].end;
        total -= forgotten;
        memmove(spans, spans + forgotten, total * sizeof *spans);
    }
    history->count = total;
    return overlap;
}

/* Long enough for a holder that has lost its core. One that was stopped is waited for only once. */
static bool lock_file(int fd, struct busy *busy)
{
    for (int tries = busy->was_locked_out ? 1 : LOCK_TRIES; flock(fd, LOCK_EX | LOCK_NB) < 0;) {
        busy->was_locked_out = true;
        if (errno != EWOULDBLOCK || !--tries)
            return false;
        usleep(LOCK_PAUSE_US);
    }
    busy->was_locked_out = false;
    return true;
}

static bool compare_with_file(int fd, const struct span *batch, size_t count, uint64_t *overlap)
{
    struct history start = {0};
    if (pread(fd, &start, sizeof start, 0) < 0)
        return false;
    size_t known = start.count <= BUSY_MOST_SPANS ? start.count : 0;
    size_t size = sizeof start + (known + count) * sizeof *batch;
    if (spool_file_reserve(fd, 0, size) < 0)
        return false;
    struct history *history = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (history == MAP_FAILED)
        return false;
    *overlap += merge_into(history, known, batch, count);
    munmap(history, size);
    return batch[0].begin >= start.horizon;
}

static bool compare_with_history(const char *spool, struct busy *busy, size_t count,
                                 uint64_t *overlap)
{
    char path[JOURNAL_PATH_MAX];
    snprintf(path, sizeof path, "%s/%016" PRIx64 ".busy", spool, busy->file);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    bool is_exact =
        fd >= 0 && lock_file(fd, busy) && compare_with_file(fd, busy->batch, count, overlap);
    if (fd >= 0) {
        flock(fd, LOCK_UN); /* a fork may have copied the descriptor */
        close(fd);
    }
    pthread_setcancelstate(cancel_state, NULL);
    return is_exact;
}

bool busy_settle(struct busy *busy, const char *spool)
{
    if (!busy->count)
        return true;
    uint64_t added = 0, overlap = 0;
    for (size_t i = 0; i < busy->count; i++)
        added += (uint64_t)(busy->batch[i].end - busy->batch[i].begin);
    sort_spans(busy->batch, busy->count);
    size_t count = join_spans(busy->batch, busy->count, &overlap);
    bool is_exact = compare_with_history(spool, busy, count, &overlap);
    *busy->total -= (int64_t)(overlap < added ? overlap : added);
    busy->count = 0;
    return is_exact;
}

bool busy_add(struct busy *busy, const char *spool, int64_t *total, struct span span)
{
    bool is_exact = (total == busy->total && busy->count < BUSY_BATCH) || busy_settle(busy, spool);
    busy->total = total;
    busy->batch[busy->count++] = span;
    *total += span.end - span.begin;
    return is_exact;
}
