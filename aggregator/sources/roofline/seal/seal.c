/* The records of rooflines, and when in sealing each job is done. */
#include "annotations/records.h"
#include "config/settings.h"
#include "journal/environment.h"
#include "model/warnings.h"
#include "sampling/flops/records.h"
#include "seal/journal/tables.h"
#include "seal/open_spool.h"
#include "seal/source.h"
#include "sources/roofline/gaps.h"
#include "sources/roofline/seal/concurrency.h"
#include "sources/roofline/seal/launch_roofs.h"
#include "sources/roofline/tables.h"

#include <string.h>

struct spool_state {
    const struct roster_entry *entries;
    struct counted_process *counted; /* one for each of those */
    struct launch_roofs roofs;       /* of the launch in hand */
};

static struct spool_state *state_of(struct source_states *states)
{
    return source_state(states, &roofline_source, sizeof(struct spool_state));
}

static struct counted_process *counted_of(const struct spool_state *state,
                                          const struct roster_entry *entry)
{
    return &state->counted[entry - state->entries];
}

static const struct record_type records[] = {
    {RECORD_FLOP_WINDOWS, sizeof(struct journal_flop_windows)},
    {RECORD_TALLIES, sizeof(struct journal_tallies)},
    {RECORD_DECLARED_WORK, sizeof(struct journal_declared_work),
     .region_at = offsetof(struct journal_declared_work, region)},
    {0},
};

static void preview_spool(const struct open_spool *spool)
{
    struct spool_state *state = state_of(spool->states);
    const struct roster_entry *entries = state->entries = spool->roster.rows;
    state->counted = xcalloc(spool->roster.count, sizeof *state->counted);
    for (size_t i = 0; i < spool->roster.count && seal_has_time(seal_deadlines.names_ns); i++) {
        struct journal_copy journal = {0};
        if (open_spool_preview_journal(spool, &entries[i], FEATURE_ROOFLINE, &journal))
            counted_process_read(&state->counted[i], &journal, spool->resolver);
        journal_copy_destroy(&journal);
    }
    for (size_t first = 0, past = 0; first < spool->roster.count; first = past) {
        while (past < spool->roster.count && entries[past].rank == entries[first].rank &&
               strcmp(entries[past].launch_id, entries[first].launch_id) == 0)
            past++;
        processes_share_code(state->counted + first, past - first);
    }
}

static void find_roofs(const struct open_launch *launch)
{
    const struct open_spool *spool = launch->spool;
    struct spool_state *state = state_of(spool->states);
    const char *excuse =
        spool->purpose >= FOR_CHECKPOINT ? "the job is still running"
        : spool->purpose == FOR_RECOVERY ? "its journals were recovered after the job had ended"
        : !seal_has_time(seal_deadlines.measuring_ns)
            ? "sealing ran out of time; `srun jobprof roofs` measures them for later jobs"
            : NULL;
    struct roof_means means = {settings_text(&spool->settings, KEY_ROOFLINE_CACHE), excuse,
                               spool->manifest.allocation.memory_bytes};
    launch_roofs_find(&state->roofs, launch->entries, counted_of(state, launch->entries),
                      (size_t)(launch->end - launch->entries), &means);
}

static void add_process(struct sealed_process *process)
{
    struct sealed_rank *rank = process->rank;
    declared_add_process(process);
    if (!(process->journal->header->features & rank->input->features & FEATURE_ROOFLINE))
        return;
    const struct spool_state *state = state_of(rank->input->spool_states);
    const struct counted_process *counted = counted_of(state, process->entry);
    work_add_warnings(process->journal, rank->row.rank, rank->profile);
    if (counted->is_read && rank->input->resolver)
        work_add_process(counted, process, state->roofs.cores_per_thread);
    else
        profile_warn(rank->profile, rank->row.rank, &roofline_gaps[GAP_FLOPS_UNSEALED], NULL, 1);
}

static void finish_rank(struct sealed_rank *rank)
{
    const struct rank_input *input = rank->input;
    declared_finish_rank(rank->profile);
    if (!(input->features & FEATURE_ROOFLINE))
        return;
    const struct spool_state *state = state_of(input->spool_states);
    double threads =
        processes_threads(counted_of(state, input->entries), (size_t)(input->end - input->entries));
    launch_roofs_add_rank(&state->roofs, threads, input->rank, rank->profile);
}

static void close_spool(const struct open_spool *spool)
{
    struct spool_state *state = state_of(spool->states);
    for (size_t i = 0; i < spool->roster.count; i++)
        counted_process_destroy(&state->counted[i]);
    free(state->counted);
}

const struct source_sealing roofline_sealing = {
    .records = records,
    .preview_spool = preview_spool,
    .begin_launch = find_roofs,
    .add_process = add_process,
    .finish_rank = finish_rank,
    .close_spool = close_spool,
};
