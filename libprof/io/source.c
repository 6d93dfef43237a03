/* Calls on files as a source. */
#include "core/pruned.h"
#include "core/rules.h"
#include "io/streams.h"
#include "io/visit.h"

#include <errno.h>
#include <unistd.h>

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
     .refers_to_items = true},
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
    .journal_created = journal_created,
    .flush = flush,
    .forked = forked,
    .records = records,
    .settle = settle,
    .prune = prune,
};
