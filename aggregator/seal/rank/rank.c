#include "seal/rank/rank.h"

#include "config/policy.h"
#include "config/settings.h"
#include "journal/environment.h"
#include "journal/ticks.h"
#include "model/lighter_names.h"
#include "model/warnings.h"
#include "seal/journal/gaps.h"
#include "seal/journal/running.h"
#include "seal/rank/builder.h"
#include "seal/rank/unseen.h"
#include "seal/source.h"
#include "seal/trace/trace.h"
#include "spool/liveness.h"
#include "util/command_line.h"
#include "util/program_name.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* About two of the watcher's intervals. */
#define LEAST_DOUBT_NS 1e8
#define MOST_DOUBT_NS 1e10
#define DOUBT_SHARE 0.03

/* A process that is killed with its parent leaves no ending, and its task may go on for long.
 * The watcher knows that time only roughly, so a task that ends about then gives the better one. */
static int64_t end_within_task(struct builder *b, const struct journal_copy *journal)
{
    int64_t end_ns = b->rank.input->exit->monotonic_ns;
    double age_ns = (double)end_ns - (double)journal->header->start_monotonic_ns;
    double doubt_ns = fmax(LEAST_DOUBT_NS, fmin(age_ns * DOUBT_SHARE, MOST_DOUBT_NS));
    if (b->rank.input->exit->pid == journal->header->pid)
        return end_ns;
    for (size_t i = 0; i < source_count; i++) {
        int64_t (*ask)(struct sealed_rank *, const struct journal_header *) =
            SOURCE_HOOK(i, sealing, gone_ns);
        int64_t gone_ns = ask ? ask(&b->rank, journal->header) : 0;
        if (gone_ns > 0)
            raise_to(&gone_ns, journal_last_entry_ns(journal));
        if (gone_ns > 0 && (double)gone_ns + doubt_ns < (double)end_ns)
            end_ns = gone_ns;
    }
    return end_ns;
}

static int64_t end_of(struct builder *b, const char *name, const struct journal_copy *journal)
{
    if (journal->header->end.how != ENDING_UNKNOWN || journal->header->processes)
        return journal->header->end.monotonic_ns;
    if (b->rank.input->is_live)
        return journal_is_in_use(b->rank.input->spool, name, journal->header)
                   ? journal->copied_ns
                   : journal_last_entry_ns(journal);
    if (b->rank.input->exit)
        return end_within_task(b, journal);
    /* It may have been recovered days later. */
    profile_warn(b->rank.profile, b->rank.row.rank, &gap_end_unseen, NULL, 1);
    return journal_last_entry_ns(journal);
}

/* The process with the highest standing speaks for the rank; of equals, the last. One that was cut
 * off comes first, so that a script which carries on does not hide that. */
static int standing_of(const struct journal_header *header, const struct process_times *times)
{
    bool killed = header->end.how == ENDING_SIGNAL || header->end.how == ENDING_UNKNOWN;
    bool cut_off = times->uses_mpi ? !header->mpi_end : killed && times->left_open;
    return 4 * times->uses_mpi + 2 * cut_off + (!times->uses_mpi && header->identity.is_first);
}

/* A script is less the rank's program than what it starts. So that is a process that used MPI, or
 * else the longest that recorded anything, or else the last that the task became. */
static void note_program(struct builder *b, const struct journal_copy *journal,
                         const struct process_times *times, int64_t end_ns)
{
    const struct journal_header *header = journal->header;
    const struct journal_sum *sum = journal_next(journal, &(uint32_t){0}, RECORD_SUM);
    double lifetime_ns =
        sum ? (double)sum->longest_ns : (double)end_ns - (double)header->start_monotonic_ns;
    double claim = times->uses_mpi ? INFINITY : journal_has_recorded(header) ? lifetime_ns : 0;
    if (claim < b->program_claim)
        return;
    free(b->program);
    b->program = program_of_words(header->command, sizeof header->command);
    b->program_claim = claim;
}

static void add_process(struct builder *b, const struct roster_entry *entry,
                        const struct journal_copy *journal)
{
    const struct journal_header *header = journal->header;
    struct rank_row *row = &b->rank.row;
    int64_t end_ns = end_of(b, entry->journal, journal);
    struct sealed_process process = {&b->rank, journal, entry, end_ns};
    sealed_process_add_tables(&process);
    b->is_traced |= (header->features & FEATURE_TRACE) != 0;
    if (b->rank.input->trace && (header->features & FEATURE_TRACE))
        rank_trace_add_process(b->rank.input->trace, &process);
    struct process_times times = process.times;
    sealed_process_destroy(&process);

    if (!b->has_main || header->start_monotonic_ns < b->rank.start_ns) {
        b->rank.start_ns = header->start_monotonic_ns;
        row->start_unix_s = (double)header->start_unix_ns / 1e9;
    }
    raise_to(&b->rank.end_ns, end_ns > b->rank.start_ns ? end_ns : b->rank.start_ns);
    resources_add_process(b, header);
    row->window_s += times.window_s;
    row->mpi_s += times.mpi_s;
    row->init_s += times.init_s;
    row->init_pmix_s += times.init_pmix_s;
    row->finalize_s += times.finalize_s;
    b->mpi_processes += times.uses_mpi ? 1 + (header->processes > 1) : 0;
    b->started_unseen_program |= journal_missed_a_process(header);
    note_program(b, journal, &times, end_ns);
    int standing = standing_of(header, &times);
    if (standing >= b->main_standing) {
        b->main_standing = standing;
        b->has_main = true;
        b->main = *header;
        b->main_times = times;
        b->main_runs = b->rank.input->is_live &&
                       journal_is_in_use(b->rank.input->spool, entry->journal, header);
    }
}

static char *cpu_list(const struct journal_header *header)
{
    int64_t cpus[sizeof header->cpus * 8];
    size_t count = 0;
    for (size_t cpu = 0; cpu < LENGTH_OF(cpus); cpu++)
        if (header->cpus[cpu / 64] >> cpu % 64 & 1)
            cpus[count++] = (int64_t)cpu;
    return text_ranges(cpus, count, SIZE_MAX);
}

static void describe_uninstrumented(struct builder *b)
{
    const struct rank_input *input = b->rank.input;
    struct rank_row *row = &b->rank.row;
    b->rank.start_ns = b->rank.end_ns = input->manifest->start_monotonic_ns;
    row->start_unix_s = (double)input->manifest->start_unix_ns / 1e9;
    row->command = input->manifest->command;
    row->pid = input->exit ? input->exit->pid : NOT_KNOWN;
    profile_warn(b->rank.profile, row->rank,
                 b->has_journal ? &gap_journal_unread
                 : gaps_warn_of_marked_absences(input->spool, row->rank, b->rank.profile)
                     ? &gap_only_run_time
                     : &gap_not_instrumented,
                 NULL, 1);
}

static void describe_main_process(struct builder *b)
{
    struct rank_row *row = &b->rank.row;
    row->instrumented = true;
    row->uses_mpi = b->mpi_processes > 0;
    row->pid = b->main.pid;
    row->command = b->command = command_line_of_words(
        b->main.command, sizeof b->main.command, policy_keeps_arguments(b->rank.input->settings));
    row->mpi_library = b->main.mpi_library;
    row->pmix_namespace = b->main.identity.pmix_namespace;
    row->paused_s = b->main_times.paused_s;
    if (row->uses_mpi) {
        struct timeline_row *timeline =
            table_append(&b->rank.profile->timeline, &b->main_times.timeline);
        timeline->rank = row->rank;
        timeline->offset_s = (double)(b->main.start_monotonic_ns - b->rank.start_ns) / 1e9;
    }
    if (b->mpi_processes > 1)
        profile_warn(b->rank.profile, row->rank, &gap_several_mpi_processes, NULL, 1);
}

static void settle_times(struct builder *b)
{
    struct rank_row *row = &b->rank.row;
    row->is_checkpoint = b->rank.input->is_live;
    row->was_running =
        row->is_checkpoint &&
        (row->uses_mpi ? b->main_runs : process_is_running(b->rank.input->first_pid));
    if (row->was_running)
        raise_to(&b->rank.end_ns, clock_ns(CLOCK_MONOTONIC));
    if (own_exit(b) && (b->main.end.how == ENDING_UNKNOWN || b->first_left_no_ending))
        raise_to(&b->rank.end_ns, b->rank.input->exit->monotonic_ns);
    row->elapsed_s = ((double)b->rank.end_ns - (double)b->rank.start_ns) / 1e9;
    row->end_unix_s = row->start_unix_s + row->elapsed_s;
    if (!row->uses_mpi)
        row->window_s = fmax(row->elapsed_s - row->paused_s, 0);
    /* They take no time only if they were never called, or called during a pause. */
    if (row->init_s == 0)
        row->init_s = row->init_pmix_s = NAN;
    if (row->finalize_s == 0)
        row->finalize_s = NAN;
    if ((b->started_unseen_program && !row->uses_mpi) || !row->instrumented ||
        !(b->rank.input->features & FEATURE_MPI))
        row->mpi_s = NAN;
}

static void warn_of_settings(const struct builder *b)
{
    const struct table *settings = b->rank.input->settings;
    if (b->rank.row.uses_mpi &&
        (*settings_text(settings, KEY_MPI_INCLUDE) || *settings_text(settings, KEY_MPI_EXCLUDE)))
        profile_warn(b->rank.profile, b->rank.row.rank, &gap_mpi_calls_left_out, NULL, 1);
}

/* After the program's own, which so take precedence. */
static void add_metadata_of_settings(const struct builder *b)
{
    struct table *metadata = &b->rank.profile->metadata;
    size_t own = metadata->count;
    FOR_EACH_ROW (const struct setting_row, row, b->rank.input->settings) {
        if (!text_starts_with(row->key, METADATA_PREFIX))
            continue;
        const char *key = row->key + strlen(METADATA_PREFIX);
        size_t at = 0;
        while (at < own && strcmp(((struct metadata_row *)table_row(metadata, at))->key, key) != 0)
            at++;
        if (at == own)
            table_append(metadata, &(struct metadata_row){b->rank.row.rank, key, row->value});
    }
}

static char *take_program(struct builder *b)
{
    const struct manifest *manifest = b->rank.input->manifest;
    /* Slurm runs a copy of a batch script, under this name. */
    if (b->program && *b->program && strcmp(b->program, "slurm_script") != 0)
        return b->program;
    free(b->program);
    return program_of_line(manifest->command, manifest->program);
}

static bool is_in_a_sum(const struct table *tokens, const struct journal_header *header)
{
    FOR_EACH_ROW (const uint64_t, token, tokens)
        if (*token == header->sum_token)
            return true;
    return false;
}

/* Sums come first: while the rank runs, a child that is read before them may be in them by then. */
static void add_processes(struct builder *b)
{
    static const struct schema token_schema = {.row_size = sizeof(uint64_t)};
    const struct rank_input *input = b->rank.input;
    struct table tokens = {&token_schema};
    for (int wants_sums = true; wants_sums >= 0; wants_sums--) {
        for (const struct roster_entry *entry = input->entries; entry < input->end; entry++) {
            const char *name = entry->journal;
            b->has_journal |= *name != '\0';
            struct journal_copy journal = {0};
            if (*name && text_starts_with(name, SUM_PREFIX) == wants_sums &&
                (input->is_live ? journal_read_live : journal_read)(input->spool, name, &journal) &&
                !is_in_a_sum(&tokens, journal.header)) {
                if (wants_sums && journal.header->sum_token)
                    table_append(&tokens, &journal.header->sum_token);
                unseen_discount(input, journal.header);
                add_process(b, entry, &journal);
            }
            journal_copy_destroy(&journal);
        }
    }
    table_clear(&tokens);
}

char *rank_build(const struct rank_input *input, struct profile *profile)
{
    struct builder b = {.rank = {input, profile, {&profile->tree}}};
    b.rank.row = (struct rank_row){.rank = input->rank,
                                   .node = input->manifest->node,
                                   .host = input->manifest->host,
                                   .exit_code = NOT_KNOWN,
                                   .user_cpu_s = NAN,
                                   .system_cpu_s = NAN,
                                   .peak_memory_bytes = NOT_KNOWN,
                                   .read_bytes = NOT_KNOWN,
                                   .written_bytes = NOT_KNOWN,
                                   .allocation = input->allocation};
    add_processes(&b);
    add_metadata_of_settings(&b);
    if (b.has_main)
        describe_main_process(&b);
    else
        describe_uninstrumented(&b);
    settle_times(&b);
    resources_finish(&b);
    rank_finish_tables(&b.rank);
    if (!input->trace) /* whose events have the numbers of their rows already */
        rank_fold_if_large(profile);

    warn_of_settings(&b);
    gaps_warn_of_removal(input->spool, input->is_live, input->rank, profile);
    if (input->trace)
        rank_trace_finish(input->trace, profile);
    else if (b.is_traced)
        profile_warn(profile, b.rank.row.rank, &gap_trace_unsaved, NULL, 1);
    FOR_EACH_ROW (const struct setting_row, row, input->settings)
        table_append(&profile->settings, row);
    char *ended = rank_judge_ending(&b), *cpus = cpu_list(&b.main);
    b.rank.row.ended = ended;
    b.rank.row.cpus = cpus;
    table_append(&profile->ranks, &b.rank.row);
    free(ended);
    free(cpus);
    free(b.command);
    table_clear(&b.rank.site_rows);
    return take_program(&b);
}
