#include "seal/journal/gaps.h"

#include "journal/absence.h"
#include "util/alloc.h"
#include "util/files.h"

#include <stdlib.h>
#include <string.h>

static const char *const sentences[GAP_COUNT] = {
    [GAP_STRAY_END] = "an unbalanced region end matched no open region and was ignored",
    [GAP_UNCLOSED_REGION] = "an unbalanced region was never ended, and was closed with the region "
                            "or thread around it",
    [GAP_REGION_DROPPED] = "a region was dropped, as the call tree was full or too deep; its time "
                           "is in the region around it",
    [GAP_NULL_NAME] = "an annotation with a NULL name or value was ignored",
    [GAP_METADATA] = "metadata was cut or dropped; the limits are 256 keys of 127 bytes and "
                     "values of 1,023",
    [GAP_JOURNAL_FULL] = "the journal or its file system was full, so records were dropped and "
                         "calls may be filed outside their regions",
    [GAP_RECEIVE_UNSIZED] = "a receive failed or was freed before it completed, so its bytes were "
                            "not counted",
    [GAP_RECEIVE_AS_POSTED] =
        "this MPI does not tell what arrived for MPI_Isendrecv, so the size of "
        "the receive buffer was counted",
    [GAP_PMIX_UNTIMED] = "a non-blocking PMIx call was counted but not timed",
    [GAP_MPI_UNKNOWN] = "the MPI library is of an unknown kind, so calls were timed but bytes and "
                        "peers were not measured",
    [GAP_LIBRARY_UNBOUND] = "an MPI or PMIx library was not instrumented: it is linked statically, "
                            "is a second copy, or could not be made writable",
    [GAP_ROCTX_UNBOUND] = "the ranges of a ROCTx library were not recorded: it is linked "
                          "statically, is a fifth copy, or could not be made writable",
    [GAP_PROGRAM_UNSEEN] = "a program that the rank started was not instrumented: it is static, "
                           "setuid, 32-bit or linked to musl, or jobprof's library was out of its "
                           "reach or not in its LD_PRELOAD",
    [GAP_GPU_DROPPED] =
        "a GPU operation was dropped, as the runtime's buffers or the journal were full",
    [GAP_GPU_UNFINISHED] = "a GPU operation was launched, but had not been reported when the "
                           "process ended, so it is not counted",
    [GAP_GPU_UNTIMED] = "a GPU operation failed or came without its times, so it is not counted",
    [GAP_GPU_NO_ORIGIN] =
        "the launch of a GPU operation was not seen, so it is booked outside all regions",
    [GAP_GPU_OVERLAP] = "some GPU operations could not be compared with all others on their "
                        "device, so its busy time may be too high",
    [GAP_GPU_OFF] = "GPU work was not recorded, as a back end had to step aside",
    [GAP_VARIABLE_TAKEN] = "another tool holds the variable through which GPU work or NVTX ranges "
                           "are recorded, so jobprof stepped aside",
    [GAP_STRAY_ITERATION] =
        "an iteration began outside its loop, or on another thread, and was ignored",
    [GAP_ITERATION_DROPPED] = "an iteration was not timed, as the call tree was full",
    [GAP_CALIPER_UNBOUND] = "the regions of a Caliper library were not recorded: it is linked "
                            "statically, is a second copy, or could not be made writable",
    [GAP_TOOL_ASIDE] =
        "a runtime's regions were not recorded, as jobprof could not join it as a tool",
    [GAP_TASK_UNTIMED] = "an OpenMP task counts as waiting, as the program has too many kinds",
    [GAP_LOOP_WHOLE] =
        "a loop also ran while this config was stopped, and its iterations include those",
    [GAP_WORK_IGNORED] =
        "declared work was ignored: it was outside all regions, was negative or no "
        "number, or the call tree was full",
    [GAP_SEND_CANCELLED] = "a send that the program cancelled may still be counted as sent",
};

static const char *const absences[ABSENCE_COUNT] = {
    [ABSENCE_NO_ROOM] = "a process was not recorded, as the spool's file system was nearly full "
                        "or could not be written; the site can name a larger one as `spool`",
    [ABSENCE_FILE_LIMIT] = "a process was not recorded, as its limit on the size of files "
                           "(ulimit -f) allowed no journal",
    [ABSENCE_MEMORY_LIMIT] = "a process was not recorded, as its limit on memory (ulimit -v, -d "
                             "or -l) was too tight",
    [ABSENCE_OLD_LIBC] =
        "a program was not instrumented, as its C library is musl or a glibc older than 2.28",
    [ABSENCE_CONTAINER] = "the programs in a container were not instrumented",
};

static void warn(const char *sentence, int64_t count, const char *example, int64_t rank,
                 struct profile *profile)
{
    if (count <= 0)
        return;
    char *text = *example ? xformat("%s (first: \"%s\")", sentence, example) : xstrdup(sentence);
    profile_warn(profile, rank, text, count);
    free(text);
}

bool gaps_warn_of_marked_absences(const char *spool, int64_t rank, struct profile *profile)
{
    bool is_any = false;
    for (int why = 0; why < ABSENCE_COUNT; why++) {
        char *name = xformat(ABSENCE_PREFIX "%d", why);
        bool is_marked = file_exists(spool, name);
        warn(absences[why], is_marked, "", rank, profile);
        is_any |= is_marked;
        free(name);
    }
    return is_any;
}

void gaps_warn_of_removal(const char *spool, bool is_live, int64_t rank, struct profile *profile)
{
    if (!file_exists(spool, SPOOL_WAS_PUT_BACK))
        return;
    profile_warn(
        profile, rank,
        is_live || file_exists(spool, SPOOL_COPIES_ARE_FINAL)
            ? "the spool was removed during the run, as systemd's RemoveIPC does, and was "
              "put back; the counts may lack child processes that were starting or ending just then"
            : "the spool was removed during the run, as systemd's RemoveIPC does, and the "
              "watcher that kept a copy was killed, so the last moments' records were dropped",
        1);
}

bool journal_missed_a_process(const struct journal_header *header)
{
    bool missed = header->gaps[GAP_PROGRAM_UNSEEN] != 0;
    for (int why = 0; why < ABSENCE_COUNT; why++)
        missed |= header->absences[why] != 0;
    return missed;
}

void gap_add_warning(enum journal_gap gap, uint64_t count, const char *example, int64_t rank,
                     struct profile *profile)
{
    warn(sentences[gap], (int64_t)count, example, rank, profile);
}

static void warn_of_absences(const struct journal_header *header, int64_t rank,
                             struct profile *profile)
{
    for (int why = 0; why < ABSENCE_COUNT; why++) {
        const char *example = why == header->absence_with_example ? header->absence_example : "";
        bool is_cause = why == ABSENCE_CONTAINER && *example;
        char *sentence =
            xformat("%s%s%s", absences[why], is_cause ? ", as " : "", is_cause ? example : "");
        warn(sentence, (int32_t)header->absences[why], is_cause ? "" : example, rank, profile);
        free(sentence);
    }
}

void gaps_add_warnings(const struct journal_copy *journal, int64_t rank, struct profile *profile)
{
    const struct journal_header *header = journal->header;
    for (int gap = 0; gap < HEADER_GAPS; gap++)
        gap_add_warning(gap, header->gaps[gap], header->gap_examples[gap], rank, profile);
    const struct journal_gap_count *more;
    for (uint32_t at = 0; (more = journal_next(journal, &at, RECORD_GAP));)
        gap_add_warning(more->gap, more->count, more->example, rank, profile);
    warn_of_absences(header, rank, profile);
    if (header->was_refused)
        gap_warn_once(profile, rank,
                      "a limit on memory (ulimit -v, -d or -l) left jobprof too little memory, so "
                      "some of what the rank did may be missing");
    const struct journal_sum *sum = journal_next(journal, &(uint32_t){0}, RECORD_SUM);
    warn("the trace of a child process was dropped, as those before it had used up limits.trace; "
         "its totals are kept",
         sum ? sum->untraced : 0, "", rank, profile);
    if (journal->damaged)
        profile_warn(profile, rank, "the journal was damaged, and some records were left out", 1);
}

void gap_warn_once(struct profile *profile, int64_t rank, const char *text)
{
    FOR_EACH_ROW (const struct warning_row, row, &profile->warnings)
        if (strcmp(row->text, text) == 0)
            return;
    profile_warn(profile, rank, text, 1);
}
