/* Calls on files as a source. */
#include "core/loader/late.h"
#include "core/pruned.h"
#include "core/rules.h"
#include "io/exports.h"
#include "io/paths.h"
#include "io/streams.h"
#include "io/visit.h"

#include <errno.h>
#include <unistd.h>

/* Records of files in a sum of children. */
enum {
    SUMMED_NAMES = 128,
    SUMMED_COSTLY = 160,
    SUMMED_WIDER = 64, /* of each kind */
};

#pragma weak io_wrapper_for /* the unit tests have no wrappers */

static void start(void)
{
    book_start();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        streams_follow(fd);
}

static void journal_created(struct journal_header *header)
{
    book_journal_created(header);
    streams_catch();
}

static void joined_late(void)
{
    late_redirect_also(io_wrapper_for);
}

static void flush(void)
{
    int saved_errno = errno;
    book_kernel_counts();
    errno = saved_errno;
}

static void forked(struct thread *thread)
{
    (void)thread;
    book_forked();
    visit_forked();
}

/* The fuller a sum is, the more time a file must have taken to keep its name. */
static bool has_room_in_sum(const struct journal_io_file *file, uint32_t count)
{
    uint32_t late = count - SUMMED_NAMES;
    return count < SUMMED_NAMES || file->naming >= IO_REST ||
           (late < SUMMED_COSTLY && io_tally_ticks(&file->tally) >> (late / 8) > CHECK_TICKS / 4);
}

/* Stars go first into the last part of the path, and then into its folders. */
static bool widen(void *record, const struct journal_header *sum, uint32_t count)
{
    struct journal_io_file *file = record;
    char name[IO_PATH_BYTES];
    if (has_room_in_sum(file, count))
        return false;
    copy_text(name, sizeof name, file->path);
    char *base = strrchr(name, '/');
    uint32_t room = SUMMED_NAMES + SUMMED_COSTLY + SUMMED_WIDER;
    if (file->naming <= IO_PATTERN)
        path_widen(base && count < room ? base : name, IO_PATTERN);
    if (file->naming == IO_NAMED) {
        file->naming = IO_PATTERN;
        file->names = 1;
    } else if (!file->region && strncmp(name, file->path, sizeof name) == 0) {
        if (count < room + file->naming * SUMMED_WIDER)
            return false;
        const struct journal_io_system *system = (const void *)((const char *)sum + file->system);
        bool has_system = file->system && file->system + sizeof *system <= sum->used;
        if (++file->naming == IO_REST)
            copy_text(name, sizeof system->mount, has_system ? system->mount : "");
        path_widen(name, file->naming);
    }
    file->region = 0;
    strncpy(file->path, name, sizeof file->path);
    return true;
}

static const struct record_rules records[] = {
    {RECORD_IO_SYSTEM, {{RULE_SAME, SPAN(journal_io_system, device, mount)}}},
    {RECORD_IO_TOTALS,
     {{RULE_REFERS, SPAN(journal_io_totals, system, region)},
      {RULE_ADD, FIELD(journal_io_totals, tally)}}},
    /* Its `system` may lie further on, so it is added up after the rest. */
    {RECORD_IO_FILE,
     {{RULE_REFERS, SPAN(journal_io_file, system, region)},
      {RULE_SAME, FIELD(journal_io_file, naming)},
      {RULE_SAME, FIELD(journal_io_file, path)},
      {RULE_MOST, FIELD(journal_io_file, longest_ticks)},
      {RULE_ADD_WHOLE, FIELD(journal_io_file, names)},
      {RULE_ADD_WHOLE, FIELD(journal_io_file, tally)}},
     .refers_to_items = true,
     .has_endless_names = true},
    {RECORD_IO_PROCESS,
     {{RULE_ANY_BITS, FIELD(journal_io_process, blind_spots)},
      {RULE_ADD_WHOLE, SPAN(journal_io_process, other_read, major_faults)}}},
    {RECORD_IO_CALL},
    {RECORD_IO_LABEL},
    {RECORD_IO_COMMONS},
    {0},
};

/* A sum has no trace, and does not say where a process was cut off. */
static void settle(struct journal_record *record)
{
    const struct journal_io_file *file = (void *)record;
    if (record->type == RECORD_IO_CALL || record->type == RECORD_IO_LABEL ||
        record->type == RECORD_IO_COMMONS || (record->type == RECORD_IO_FILE && !file->system))
        record->type = RECORD_UNFINISHED;
}

static bool prune(struct journal_record *record, const struct pruned *pruned)
{
    uint32_t *region =
        record->type == RECORD_IO_TOTALS ? &((struct journal_io_totals *)record)->region
        : record->type == RECORD_IO_FILE ? &((struct journal_io_file *)record)->region
        : record->type == RECORD_IO_CALL ? &((struct journal_io_call *)record)->region
                                         : NULL;
    if (region)
        *region = *region < pruned->copy->used ? pruned_region(pruned->copy, *region) : 0;
    return true;
}

const struct source_hooks io_hooks = {
    .features = FEATURE_IO,
    .process_starts = start,
    .joined_late = joined_late,
    .journal_created = journal_created,
    .flush = flush,
    .forked = forked,
    .records = records,
    .settle = settle,
    .widen = widen,
    .prune = prune,
};
