/* A rank's time split, from its processes' journals and from what the watcher saw. */
#include "journal/environment.h"
#include "seal/source.h"
#include "sources/split/leaders.h"
#include "sources/split/regions.h"
#include "sources/split/tables.h"
#include "util/files.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_SHOWN_SHARE 0.01 /* of a bin */
#define ONLY_SLEEPS_SHARE 0.9  /* of its blocked time */

static const struct schema process_rows = {.row_size = sizeof(struct process_split)},
                           blocked_rows = {.row_size = sizeof(struct blocked_region)};

struct rank_state {
    struct table processes, blocked_regions, outside;
    double tree_cpu_s; /* as the watcher last saw it */
    bool is_interactive;
};

static bool check_thread_times(const struct journal_copy *journal, void *record)
{
    return journal_record_at(journal, ((struct journal_thread_times *)record)->thread,
                             RECORD_THREAD);
}

static bool check_bins(const struct journal_copy *journal, void *record)
{
    const struct journal_times_bins *bins = record;
    return bins->shift < 63 && journal_record_at(journal, bins->times, RECORD_THREAD_TIMES);
}

static const struct record_type records[] = {
    {RECORD_THREAD_TIMES, sizeof(struct journal_thread_times), check_thread_times},
    {RECORD_REGION_TIMES, sizeof(struct journal_region_times),
     .region_at = offsetof(struct journal_region_times, region), .is_in_any_region = true},
    {RECORD_TIMES_BINS, sizeof(struct journal_times_bins), check_bins},
    {RECORD_PROCESS_TIMES, sizeof(struct journal_process_times)},
    {0},
};

static struct rank_state *state_of(struct sealed_rank *rank)
{
    struct rank_state *state = source_state(&rank->states, &split_source, sizeof *state);
    if (!state->processes.schema)
        *state =
            (struct rank_state){{&process_rows}, {&blocked_rows}, outside_read(rank->input->spool)};
    return state;
}

static int64_t gone_ns(struct sealed_rank *rank, const struct journal_header *header)
{
    FOR_EACH_ROW (const struct outside_view, seen, &state_of(rank)->outside)
        if (seen->pid == header->pid && seen->start_ns == header->start_monotonic_ns)
            return seen->gone_ns;
    return 0;
}

static struct outside_view view_of(const struct sealed_process *p, const struct table *views)
{
    const struct journal_header *header = p->journal->header;
    struct outside_view view = {0};
    FOR_EACH_ROW (const struct outside_view, seen, views)
        if (seen->pid == header->pid && seen->start_ns == header->start_monotonic_ns &&
            !header->processes)
            view = *seen;
    if (p->journal->copied_ns && p->end_ns == p->journal->copied_ns && header->pid > 0 &&
        outside_can_see(header))
        process_read(header->pid, &view.reading);
    return view;
}

/* A shell or a prompt that was given no script and no command. */
static bool is_interactive(const struct journal_header *header)
{
    static const char *const prompts[] = {"sh",     "bash",   "dash",   "zsh", "ksh",
                                          "csh",    "tcsh",   "fish",   "R",   "julia",
                                          "octave", "python", "ipython"};
    const char *word = header->command, *end = word + sizeof header->command;
    const char *name = strrchr(word, '/') ? strrchr(word, '/') + 1 : word + (*word == '-');
    size_t length = strcspn(name, "0123456789");
    bool is_prompt = false;
    for (size_t i = 0; i < LENGTH_OF(prompts); i++)
        is_prompt |= strlen(prompts[i]) == length && strncmp(name, prompts[i], length) == 0;
    while (is_prompt && (word += strlen(word) + 1) < end && *word)
        is_prompt = *word == '-' && word[1] && !strchr(word, '=') && strcmp(word, "-s") != 0;
    return is_prompt;
}

static void add_process(struct sealed_process *p)
{
    struct rank_state *state = state_of(p->rank);
    struct outside_view view = view_of(p, &state->outside);
    struct process_split split;
    if (process_split(p, &view, &split, &state->blocked_regions))
        table_append(&state->processes, &split);
    state->tree_cpu_s = fmax(state->tree_cpu_s, seconds_of(view.tree_cpu_ns));
    if (p->journal->header->identity.is_first)
        state->is_interactive = is_interactive(p->journal->header);
}

/* CPU time that no journal has: of short or uninstrumented children, and from just before a kill.
 */
static void add_unrecorded_cpu(const struct rank_state *state, const struct rank_row *row,
                               struct lane *lane)
{
    double used_s = row->user_cpu_s + row->system_cpu_s;
    double left_s = fmax(used_s, state->tree_cpu_s), cut_off_s = 0, asleep_s = 0;
    FOR_EACH_ROW (const struct process_split, process, &state->processes) {
        left_s -= process->cpu_s;
        cut_off_s += process->leads ? process->cut_off_s : 0;
        asleep_s += process->leads ? process->evidence.sleep_call_s : 0;
    }
    double own_s = fmin(left_s, cut_off_s), in_kernel = used_s > 0 ? row->system_cpu_s / used_s : 0;
    left_s -= lane_move(lane, PART_BIT(SPLIT_UNEXPLAINED), SPLIT_KERNEL, own_s * in_kernel);
    left_s -= lane_move(lane, PART_BIT(SPLIT_UNEXPLAINED), SPLIT_PROGRAM, own_s * (1 - in_kernel));
    /* Nothing says when it was used. A sleep gets none, unless that is how the rank waits. */
    double blocked_s = lane->total.s[SPLIT_BLOCKED];
    if (asleep_s < ONLY_SLEEPS_SHARE * blocked_s)
        left_s = fmin(left_s, blocked_s - asleep_s);
    lane_move(lane, PART_BIT(SPLIT_BLOCKED), SPLIT_HELPERS, left_s);
}

static struct split_evidence evidence_of(const struct rank_state *state, const struct lane *lane)
{
    struct split_evidence sum = {.is_interactive = state->is_interactive};
    FOR_EACH_ROW (const struct process_split, process, &state->processes) {
        const struct split_evidence *own = &process->evidence;
        sum.all_cpu_wait_s += own->all_cpu_wait_s;
        if (process->lane.to - process->lane.from >= (lane->to - lane->from) / 4)
            sum.busy_threads += own->busy_threads;
        if (!process->leads)
            continue;
        sum.minor_faults = add_counts(sum.minor_faults, own->minor_faults);
        sum.major_faults = add_counts(sum.major_faults, own->major_faults);
        sum.sleeps = add_counts(sum.sleeps, own->sleeps);
        sum.preemptions = add_counts(sum.preemptions, own->preemptions);
        sum.sleep_call_s += own->sleep_call_s;
        sum.child_wait_s += own->child_wait_s;
        sum.mpi_io_s += own->mpi_io_s;
    }
    const double *s = lane->total.s;
    sum.sleep_call_s = fmin(sum.sleep_call_s, s[SPLIT_BLOCKED]);
    sum.child_wait_s = fmin(sum.child_wait_s, s[SPLIT_BLOCKED] - sum.sleep_call_s);
    sum.mpi_io_s = fmin(sum.mpi_io_s, s[SPLIT_FILE_IO]);
    return sum;
}

static void add_timeline(struct sealed_rank *rank, const struct lane *lane)
{
    _Static_assert(LANE_BINS % SPLIT_BINS == 0, "bins are joined whole");
    for (int part = 0; part < SPLIT_UNEXPLAINED; part++) {
        struct split_timeline_row row = {rank->row.rank, part, rank->row.elapsed_s};
        bool is_shown = false;
        for (int bin = 0; bin < LANE_BINS; bin++)
            row.s[bin / (LANE_BINS / SPLIT_BINS)] += lane->bins[part][bin];
        for (int bin = 0; bin < SPLIT_BINS; bin++)
            is_shown |= row.s[bin] > LEAST_SHOWN_SHARE * row.span_s / SPLIT_BINS;
        if (is_shown)
            table_append(split_timeline_table(rank->profile), &row);
    }
}

static void mark_unmeasured(struct time_split *split, unsigned features)
{
    static const unsigned needs[SPLIT_PARTS] = {[SPLIT_FILE_IO] = FEATURE_IO,
                                                [SPLIT_COMMUNICATION] = FEATURE_MPI,
                                                [SPLIT_GPU_WAIT] = FEATURE_GPU};
    for (int part = 0; part < SPLIT_PARTS; part++)
        if ((needs[part] & ~features) && split->s[part] == 0)
            split->s[part] = NAN;
}

static void split_rank(struct sealed_rank *rank, struct rank_state *state)
{
    struct rank_row *row = &rank->row;
    struct lane lane = {seconds_of(rank->start_ns)};
    lane.to = lane.from + fmax(row->elapsed_s, 0);
    leaders_join(&state->processes, &lane);
    struct lane before = lane;
    leaders_explain_waits(&state->processes, &lane);
    add_unrecorded_cpu(state, row, &lane);
    regions_explain_waits(rank->profile, &state->blocked_regions, &before, &lane);
    row->evidence = evidence_of(state, &lane);
    row->evidence.ran_launcher =
        rank->input->spool && !row->uses_mpi && file_exists(rank->input->spool, SPOOL_RAN_LAUNCHER);
    row->split = lane.total;
    mark_unmeasured(&row->split, rank->input->features);
    if (!row->uses_mpi)
        row->window_s = fmax(row->window_s - row->split.s[SPLIT_SUSPENDED], 0);
    add_timeline(rank, &lane);
}

static void finish_rank(struct sealed_rank *rank)
{
    struct rank_state *state = state_of(rank);
    if (state->processes.count)
        split_rank(rank, state);
    else
        rank_split_without_looks(&rank->row);
    FOR_EACH_ROW (struct process_split, process, &state->processes)
        free(process->beside);
    table_clear(&state->processes);
    table_clear(&state->blocked_regions);
    table_clear(&state->outside);
}

const struct source_sealing split_sealing = {
    .records = records,
    .gone_ns = gone_ns,
    .add_process = add_process,
    .finish_rank = finish_rank,
};
