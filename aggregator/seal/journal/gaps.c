#include "seal/journal/gaps.h"

#include "journal/absence.h"
#include "model/warnings.h"
#include "util/alloc.h"
#include "util/files.h"

#include <stdlib.h>

static const struct gap *const absences[ABSENCE_COUNT] = {
    [ABSENCE_NO_ROOM] = &gap_process_no_room,
    [ABSENCE_FILE_LIMIT] = &gap_process_file_limit,
    [ABSENCE_MEMORY_LIMIT] = &gap_process_memory_limit,
    [ABSENCE_OLD_LIBC] = &gap_old_libc,
    [ABSENCE_CONTAINER] = &gap_container_unseen,
};

bool gaps_warn_of_marked_absences(const char *spool, int64_t rank, struct profile *profile)
{
    bool is_any = false;
    for (int why = 0; why < ABSENCE_COUNT; why++) {
        char *name = xformat(ABSENCE_PREFIX "%d", why);
        bool is_marked = file_exists(spool, name);
        profile_warn(profile, rank, absences[why], NULL, is_marked);
        is_any |= is_marked;
        free(name);
    }
    return is_any;
}

void gaps_warn_of_removal(const char *spool, bool is_live, int64_t rank, struct profile *profile)
{
    if (file_exists(spool, SPOOL_WAS_PUT_BACK))
        profile_warn(profile, rank,
                     is_live || file_exists(spool, SPOOL_COPIES_ARE_FINAL) ? &gap_spool_put_back
                                                                           : &gap_spool_removed,
                     NULL, 1);
}

bool journal_missed_a_process(const struct journal_header *header)
{
    bool missed = header->gaps[GAP_PROGRAM_UNSEEN] != 0;
    for (int why = 0; why < ABSENCE_COUNT; why++)
        missed |= header->absences[why] != 0;
    return missed;
}

static void warn_of_absences(const struct journal_header *header, int64_t rank,
                             struct profile *profile)
{
    for (int why = 0; why < ABSENCE_COUNT; why++) {
        const char *example = why == header->absence_with_example ? header->absence_example : "";
        bool is_cause = why == ABSENCE_CONTAINER && *example;
        char *detail = xformat("%s%s", is_cause ? ", as " : "", example);
        profile_warn(profile, rank, absences[why], detail, (int32_t)header->absences[why]);
        free(detail);
    }
}

void gaps_add_warnings(const struct journal_copy *journal, int64_t rank, struct profile *profile)
{
    const struct journal_header *header = journal->header;
    for (uint32_t gap = 0; gap < HEADER_GAPS; gap++)
        if (header->gaps[gap])
            profile_warn(profile, rank, gap_counted_as(gap), header->gap_examples[gap],
                         (int64_t)header->gaps[gap]);
    const struct journal_gap_count *more;
    for (uint32_t at = 0; (more = journal_next(journal, &at, RECORD_GAP));)
        profile_warn(profile, rank, gap_counted_as(more->gap), more->example, (int64_t)more->count);
    warn_of_absences(header, rank, profile);
    if (header->was_refused)
        profile_warn_once(profile, rank, &gap_memory_refused, NULL);
    const struct journal_sum *sum = journal_next(journal, &(uint32_t){0}, RECORD_SUM);
    profile_warn(profile, rank, &gap_child_trace_dropped, NULL, sum ? sum->untraced : 0);
    profile_warn(profile, rank, &gap_journal_damaged, NULL, journal->damaged);
}
