/* The records of samples, and when in sealing each job is done. */
#include "journal/environment.h"
#include "model/warnings.h"
#include "seal/journal/tables.h"
#include "seal/open_spool.h"
#include "seal/source.h"
#include "sources/samples/gaps.h"
#include "sources/samples/seal/tables.h"

struct rank_state {
    struct sample_indexes indexes;
    struct frame_place *places; /* of the process in hand; NULL if it was not sampled */
};

static struct rank_state *state_of(struct sealed_rank *rank)
{
    return source_state(&rank->states, &samples_source, sizeof(struct rank_state));
}

static bool check_module(const struct journal_copy *journal, void *record)
{
    (void)journal;
    struct journal_module *module = record;
    ((char *)module)[module->record.size - 1] = '\0';
    return module->file.build_id_size <= BUILD_ID_BYTES;
}

static bool check_code(const struct journal_copy *journal, void *record)
{
    (void)journal;
    struct journal_code *code = record;
    if (!code->file_at || code->file_at > JOURNAL_NAME_MAX + 1 ||
        !journal_terminate_name(code, sizeof *code + code->file_at))
        return false;
    ((char *)(code + 1))[code->file_at - 1] = '\0';
    return true;
}

static const struct record_type records[] = {
    {RECORD_MODULE, sizeof(struct journal_module) + 1, check_module},
    {RECORD_CODE, sizeof(struct journal_code), check_code},
    {RECORD_FRAMES, sizeof(struct journal_frames)},
    {RECORD_COUNTERS, sizeof(struct journal_counters)},
    {0},
};

static void preview_spool(const struct open_spool *spool)
{
    FOR_EACH_ROW (const struct roster_entry, entry, &spool->roster) {
        struct journal_copy journal = {0};
        if (entry->is_sampled && open_spool_preview_journal(spool, entry, FEATURE_SAMPLE, &journal))
            samples_want_names(&journal, spool->resolver);
        journal_copy_destroy(&journal);
    }
}

static void add_process(struct sealed_process *process)
{
    struct sealed_rank *rank = process->rank;
    struct rank_state *state = state_of(rank);
    free(state->places);
    state->places = NULL;
    if (!(process->journal->header->features & rank->input->features & FEATURE_SAMPLE))
        return;
    state->indexes.symbols.tree = &call_paths_in(rank->profile)->symbols;
    state->indexes.paths.rows = &call_paths_in(rank->profile)->paths;
    if (rank->input->resolver)
        state->places = samples_add_process(process, &state->indexes);
    else
        profile_warn(rank->profile, rank->row.rank, &samples_gaps[GAP_SAMPLES_UNSEALED], NULL, 1);
}

static void add_tracks(struct making *m)
{
    const struct frame_place *places = state_of(m->process->rank)->places;
    if (places)
        samples_add_tracks(m, places);
}

static void finish_rank(struct sealed_rank *rank)
{
    struct rank_state *state = state_of(rank);
    tree_index_destroy(&state->indexes.symbols);
    path_index_destroy(&state->indexes.paths);
    free(state->places);
}

const struct source_sealing samples_sealing = {
    .records = records,
    .preview_spool = preview_spool,
    .add_process = add_process,
    .add_tracks = add_tracks,
    .finish_rank = finish_rank,
};
