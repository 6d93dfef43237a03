#include "seal/journal/running.h"

#include "annotations/records.h"
#include "journal/ticks.h"
#include "mpi/records.h"
#include "util/alloc.h"
#include "util/files.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_ATTEMPTS = 16,
    GROWTH_BYTES = 256 << 10,
};

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)

bool journal_view_open(struct journal_view *view, const char *spool, const char *name)
{
    *view = (struct journal_view){.scanned = sizeof *view->header};
    char *path = xformat("%s/%s", spool, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    free(path);
    struct stat status;
    uint32_t used;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size >= (off_t)sizeof *view->header && status.st_size <= JOURNAL_MAX_BYTES &&
        file_read_at(fd, &used, sizeof used, offsetof(struct journal_header, used)) == 0 && used) {
        /* The rest of the file is a hole, which it may grow into. */
        off_t size = 2 * (off_t)used + GROWTH_BYTES;
        view->size = (uint32_t)(size < status.st_size ? size : status.st_size);
        void *bytes = mmap(NULL, view->size, PROT_READ, MAP_SHARED, fd, 0);
        view->header = bytes == MAP_FAILED ? NULL : bytes;
    }
    if (fd >= 0)
        close(fd);
    if (view->header && LOAD(view->header->magic) != JOURNAL_MAGIC)
        journal_view_close(view);
    return view->header;
}

void journal_view_close(struct journal_view *view)
{
    if (view->header)
        munmap((void *)view->header, view->size);
    free(view->threads);
    *view = (struct journal_view){0};
}

bool journal_view_is_outgrown(const struct journal_view *view)
{
    return LOAD(view->header->used) > view->size;
}

static uint32_t used_of(const struct journal_view *view)
{
    uint32_t used = LOAD(view->header->used);
    used = used < view->size ? used : view->size;
    return used > sizeof *view->header ? used - used % JOURNAL_ALIGN : sizeof *view->header;
}

/* Returns NULL unless there is one of that type, with room for `size` bytes. */
static const void *record_at(const struct journal_view *view, uint32_t offset, unsigned type,
                             size_t size)
{
    if (offset % JOURNAL_ALIGN || offset < sizeof *view->header || offset + size > used_of(view))
        return NULL;
    const struct journal_record *record = (const void *)((const char *)view->header + offset);
    return LOAD(record->type) == type ? record : NULL;
}

/* A thread's record is unfinished for a moment, so one that may be such is noted too. */
static void find_threads(struct journal_view *view)
{
    for (uint32_t used = used_of(view); view->scanned < used;) {
        const struct journal_record *record =
            (const void *)((const char *)view->header + view->scanned);
        uint32_t size = LOAD(record->size), type = LOAD(record->type);
        if (!size || size % JOURNAL_ALIGN || size > used - view->scanned)
            return;
        if (type == RECORD_THREAD || type == RECORD_UNFINISHED) {
            view->threads =
                xreallocarray(view->threads, view->thread_count + 1, sizeof *view->threads);
            view->threads[view->thread_count++] = view->scanned;
        }
        view->scanned += size;
    }
}

static const struct journal_node *node_at(const struct journal_view *view, uint32_t offset)
{
    return record_at(view, offset, RECORD_NODE, sizeof(struct journal_node));
}

static void add_thread(const struct journal_view *view, const struct journal_thread *thread,
                       double now, double *mpi_ticks, double *gpu_ticks)
{
    double mpi = 0, gpu = 0;
    const int64_t *bins = thread->bins[LOAD(thread->shift) & 1];
    for (int i = 0; i < JOURNAL_TIMELINE_BINS; i++)
        mpi += (double)LOAD(bins[i]);
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        gpu += (double)LOAD(thread->gpu_wait_ticks[phase]);
    const struct journal_node *node = node_at(view, LOAD(thread->current));
    if (node && node->kind == NODE_PMIX)
        node = node_at(view, node->parent);
    if (node && LOAD(node->ticks) < 0) {
        double open = fmax(now - (double)LOAD(node->entered), 0);
        mpi += node->kind >= NODE_MPI && node->kind <= NODE_MPI_FINALIZE ? open : 0;
        gpu += node->kind == NODE_GPU_WAIT ? open : 0;
    }
    *mpi_ticks = fmax(*mpi_ticks, mpi);
    *gpu_ticks = fmax(*gpu_ticks, gpu);
}

void journal_view_pulse(struct journal_view *view, struct pulse *pulse)
{
    const struct journal_header *header = view->header;
    find_threads(view);
    int64_t ticks, pause = LOAD(header->pause);
    ticks_calibrate(header->clock, &ticks, &pulse->monotonic_ns);
    double now = pause < 0 ? -(double)pause : (double)ticks - (double)pause, mpi = 0, gpu = 0;
    for (size_t i = 0; i < view->thread_count; i++) {
        const struct journal_thread *thread =
            record_at(view, view->threads[i], RECORD_THREAD, sizeof *thread);
        if (thread)
            add_thread(view, thread, now, &mpi, &gpu);
    }
    double tick_s = ((double)pulse->monotonic_ns - (double)header->start_monotonic_ns) / 1e9 /
                    ((double)ticks - (double)header->start_ticks);
    pulse->pid = header->pid;
    pulse->mpi_s = mpi * tick_s;
    pulse->gpu_wait_s = gpu * tick_s;
}

/* Word by word and upwards, so a record that has its type has all that came before that. */
static void copy_words(const struct journal_view *view, char *copy, uint32_t from, uint32_t to)
{
    const uint64_t *words = (const void *)view->header;
    for (size_t at = from / sizeof *words; at < to / sizeof *words; at++)
        ((uint64_t *)copy)[at] = LOAD(words[at]);
}

/* For text, which takes many stores. Returns false if it never stood still. */
static bool settle(const struct journal_view *view, char *copy, uint32_t from, uint32_t to)
{
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (memcmp(copy + from, (const char *)view->header + from, to - from) == 0)
            return true;
        copy_words(view, copy, from, to);
    }
    return false;
}

/* The envelope is set just before a call is entered, and the copy of the one is older than that of
 * the other. They belong together if the thread is still in that very call. */
static void check_envelope(const struct journal_view *view, struct journal_copy *journal,
                           uint32_t offset)
{
    struct journal_thread *copied = (void *)((char *)journal->header + offset);
    const struct journal_thread *live = (const void *)((const char *)view->header + offset);
    const struct journal_node *then = journal_record_at(journal, copied->current, RECORD_NODE);
    const struct journal_node *now = node_at(view, copied->current);
    struct journal_envelope envelope = {LOAD(live->envelope.peer), LOAD(live->envelope.tag),
                                        LOAD(live->envelope.communicator)};
    bool is_same_call = then && now && then->ticks < 0 && LOAD(now->ticks) == then->ticks &&
                        LOAD(now->entered) == then->entered && LOAD(now->calls) == then->calls;
    copied->envelope =
        is_same_call ? envelope : (struct journal_envelope){JOURNAL_NONE, JOURNAL_NONE, 0};
}

static void settle_texts(const struct journal_view *view, char *copy, uint32_t used)
{
    for (uint32_t at = sizeof *view->header, size; at < used; at += size) {
        struct journal_record *record = (void *)(copy + at);
        size = record->size;
        if (!size || size % JOURNAL_ALIGN || size > used - at)
            return;
        if (record->type == RECORD_METADATA && !settle(view, copy, at, at + size))
            record->type = RECORD_UNFINISHED;
        else if (record->type == RECORD_COMMUNICATOR)
            settle(view, copy, at, at + size); /* its count may be rising, and its name is whole */
        record->size = size;
    }
}

static bool copy_once(const struct journal_view *view, struct journal_copy *journal)
{
    uint32_t used = used_of(view);
    char *copy = aligned_alloc(JOURNAL_ALIGN, used);
    if (!copy)
        return false;
    copy_words(view, copy, 0, used);
    ((struct journal_header *)copy)->used = used;
    settle_texts(view, copy, used);
    int64_t copied_ns = clock_ns(CLOCK_MONOTONIC);
    if (!journal_parse(copy, used, journal))
        return false;
    journal->copied_ns = copied_ns;
    for (uint32_t at = 0; journal_next(journal, &at, RECORD_THREAD);)
        check_envelope(view, journal, at);
    return true;
}

/* A record may be finished after it was copied, and before one that refers to it. */
bool journal_read_live(const char *spool, const char *name, struct journal_copy *journal)
{
    *journal = (struct journal_copy){0};
    bool is_read = false;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && (!attempt || (is_read && journal->damaged));
         attempt++) {
        struct journal_view view;
        journal_copy_destroy(journal);
        is_read = journal_view_open(&view, spool, name) && copy_once(&view, journal);
        journal_view_close(&view);
    }
    return is_read;
}
