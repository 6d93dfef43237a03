#include "annotations/excerpt.h"

#include "annotations/prune.h"
#include "annotations/records.h"
#include "core/backlog.h"
#include "core/facts.h"
#include "core/memory.h"
#include "core/process.h"
#include "core/rules.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct jobprof_excerpt {
    /* Laid out as the journal is. A span subtracts the figures at its start, and adds those at its
     * end, so a record that is newer than the span needs no care. */
    int64_t *sums;
    size_t sums_bytes;
    const struct journal_header *journal; /* another one after a fork */
    bool is_open;
    uint64_t partial_loops; /* of the latest copy: those that also ran outside the spans */
};

/* Among the sums, the time in MPI's window is in place of its end. */
#define WINDOW_SUM (offsetof(struct journal_header, mpi_end) / 8)

enum action {
    SUBTRACT = -1,
    ADD = 1,
    REPLACE, /* the journal's figures with the excerpt's */
};

static int64_t combine(const struct jobprof_excerpt *excerpt, enum action action, int64_t *sum,
                       int64_t value)
{
    if (action != REPLACE)
        return *sum += action * value;
    int64_t own = *sum + (excerpt->is_open ? value : 0);
    return own > 0 ? own : 0;
}

/* A visit that is open at a span's start counts, unless it was so at the end of the last one. One
 * that began during a pause is not among the journal's calls until it ends. */
static void count_open_visit(const struct jobprof_excerpt *excerpt, enum action action,
                             struct journal_node *node, int64_t *sums)
{
    int64_t *calls = &sums[offsetof(struct journal_node, calls) / 8];
    int64_t *last_seen = &sums[offsetof(struct journal_node, entered) / 8];
    if (action == REPLACE) {
        node->calls += node->uncounted && excerpt->is_open;
        node->uncounted = false;
        return;
    }
    *calls += action * node->uncounted + (action == SUBTRACT && *last_seen != node->entered);
    *last_seen = node->entered;
}

/* A clock is negative while it runs. */
static void combine_word(const struct jobprof_excerpt *excerpt, enum action action, int64_t *sum,
                         int64_t *word, int64_t clock_now)
{
    int64_t value = __atomic_load_n(word, __ATOMIC_RELAXED), running = value < 0 ? clock_now : 0;
    int64_t own = combine(excerpt, action, sum, value + running);
    if (action == REPLACE)
        *word = own - running;
}

/* Its bins cannot be taken apart, so a loop is kept whole if it ran during the spans at all. */
static void combine_loop(struct jobprof_excerpt *excerpt, enum action action,
                         struct journal_loop *loop, int64_t *sums)
{
    int64_t all = (int64_t)__atomic_load_n(&loop->iterations, __ATOMIC_RELAXED);
    int64_t own = combine(excerpt, action, sums, all);
    if (action == REPLACE) {
        excerpt->partial_loops += own && own != all;
        loop->iterations = own ? (uint64_t)all : 0;
    }
}

static void combine_record(struct jobprof_excerpt *excerpt, enum action action, int64_t now,
                           struct journal_record *record, int64_t *sums)
{
    uint32_t type = __atomic_load_n(&record->type, __ATOMIC_ACQUIRE);
    const struct record_rules *rules = type ? rules_for(record) : NULL;
    if (type == RECORD_NODE && ((struct journal_node *)record)->ticks < 0)
        count_open_visit(excerpt, action, (void *)record, sums);
    if (type == RECORD_LOOP)
        combine_loop(excerpt, action, (void *)record, sums);
    for (size_t i = 0; rules && i < rules_item_count(rules); i++) {
        FOR_EACH_FIELD (field, rules) {
            if (field->rule != RULE_ADD && field->rule != RULE_CLOCK)
                continue;
            size_t first = (rules_item_offset(rules, i) + field->offset) / 8;
            for (size_t at = first; at < first + field->bytes / 8; at++)
                combine_word(excerpt, action, &sums[at], (int64_t *)record + at,
                             field->rule == RULE_CLOCK ? now : 0);
        }
    }
}

/* Returns false if there is no memory for the sums of so much of the journal. */
static bool cover(struct jobprof_excerpt *excerpt, size_t bytes)
{
    if (excerpt->sums && bytes <= excerpt->sums_bytes)
        return true;
    int64_t *sums = memory_get(2 * bytes);
    if (!sums)
        return false;
    if (excerpt->sums)
        memcpy(sums, excerpt->sums, excerpt->sums_bytes);
    memory_release(excerpt->sums, excerpt->sums_bytes);
    excerpt->sums = sums;
    excerpt->sums_bytes = 2 * bytes;
    return true;
}

static void combine_all(struct jobprof_excerpt *excerpt, enum action action,
                        struct journal_header *header, int64_t now)
{
    FOR_EACH_RECORD (record, header) {
        size_t offset = (size_t)((char *)record - (char *)header);
        if (cover(excerpt, offset + record->size)) /* other threads may be adding records */
            combine_record(excerpt, action, now, record, excerpt->sums + offset / 8);
    }
    combine_word(excerpt, action,
                 &excerpt->sums[offsetof(struct journal_header, sample_periods) / 8],
                 (int64_t *)&header->sample_periods, 0);
    int64_t end = header->mpi_end ? header->mpi_end : now;
    int64_t window = combine(excerpt, action, &excerpt->sums[WINDOW_SUM],
                             header->mpi_begin ? end - header->mpi_begin : 0);
    if (action == REPLACE && header->mpi_begin)
        header->mpi_end = header->mpi_begin + window;
}

/* Returns the process's journal, once the sums are of that one; or NULL. */
static struct journal_header *journal_of(struct jobprof_excerpt *excerpt)
{
    struct journal_header *header = excerpt ? process_journal() : NULL;
    if (header && header != excerpt->journal) {
        memory_release(excerpt->sums, excerpt->sums_bytes);
        excerpt->sums = NULL;
        excerpt->sums_bytes = 0;
        excerpt->journal = header;
    }
    if (!header || !cover(excerpt, __atomic_load_n(&header->used, __ATOMIC_RELAXED)))
        return NULL;
    backlog_clear();
    return header;
}

struct jobprof_excerpt *excerpt_create(void)
{
    return process_journal() ? memory_get(sizeof(struct jobprof_excerpt)) : NULL;
}

void excerpt_destroy(struct jobprof_excerpt *excerpt)
{
    if (excerpt)
        memory_release(excerpt->sums, excerpt->sums_bytes);
    memory_release(excerpt, sizeof *excerpt);
}

void excerpt_set_open(struct jobprof_excerpt *excerpt, bool is_open)
{
    struct journal_header *header = journal_of(excerpt);
    if (header && is_open != excerpt->is_open) {
        combine_all(excerpt, is_open ? SUBTRACT : ADD, header, process_now());
        excerpt->is_open = is_open;
    }
}

enum {
    GAP_BYTES = (sizeof(struct journal_gap_count) + JOURNAL_ALIGN - 1) & -JOURNAL_ALIGN
};

/* The copy has room for one. */
static void add_gap(struct journal_header *copy, enum journal_gap gap, uint64_t count)
{
    if (count && copy->used + GAP_BYTES <= JOURNAL_MAX_BYTES) {
        *(struct journal_gap_count *)((char *)copy + copy->used) =
            (struct journal_gap_count){{GAP_BYTES, RECORD_GAP}, gap, count};
        copy->used += GAP_BYTES;
    }
}

static const char *write_copy(const struct journal_header *copy)
{
    static char path[JOURNAL_PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.excerpt", process.spool, copy->pid);
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return NULL;
    void *file = spool_file_reserve(fd, 0, copy->used) < 0
                     ? MAP_FAILED
                     : mmap(NULL, copy->used, PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (file == MAP_FAILED) {
        errno = ENOSPC;
        return NULL;
    }
    memcpy(file, copy, copy->used);
    munmap(file, copy->used);
    return path;
}

const char *excerpt_save(struct jobprof_excerpt *excerpt, jobprof_chooser *choose, void *context)
{
    const struct journal_header *header = journal_of(excerpt);
    struct journal_header *copy = NULL;
    size_t size = 0;
    if (header && process_lock()) {
        size = header->used + GAP_BYTES;
        if (cover(excerpt, size) && (copy = memory_get(size)))
            memcpy(copy, header, header->used);
        process_unlock();
    }
    if (!copy) {
        errno = ENOMEM;
        return NULL;
    }
    copy->end = (struct journal_end){clock_ns(CLOCK_MONOTONIC), 0, ENDING_EXCERPT};
    excerpt->partial_loops = 0;
    combine_all(excerpt, REPLACE, copy, process_now());
    add_gap(copy, GAP_LOOP_WHOLE, excerpt->partial_loops);
    facts_read_resources(&copy->resources);
    prune_journal(copy, choose, context);
    const char *path = write_copy(copy);
    memory_release(copy, size);
    return path;
}
