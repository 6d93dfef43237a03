/* The records of samples and of timed calls, and when in sealing each job is done. */
#include "journal/environment.h"
#include "model/warnings.h"
#include "seal/journal/tables.h"
#include "seal/open_spool.h"
#include "seal/source.h"
#include "sources/samples/gaps.h"
#include "sources/samples/seal/tables.h"

struct rank_state {
    struct sample_indexes indexes;
    struct frame_place *places; /* of the process in hand; NULL if it has no paths */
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

static bool check_call_site(const struct journal_copy *journal, void *record)
{
    (void)journal;
    uint32_t kind = ((const struct journal_call_site *)record)->key.kind;
    return kind == FRAME_NATIVE || kind == FRAME_PYTHON || kind == FRAME_NOTE;
}

static bool check_call_path(const struct journal_copy *journal, void *record)
{
    (void)journal;
    struct journal_call_path *path = record;
    TERMINATE(path->name);
    return path->kind < PATH_KINDS;
}

static const struct record_type records[] = {
    {RECORD_MODULE, sizeof(struct journal_module) + 1, check_module},
    {RECORD_CODE, sizeof(struct journal_code), check_code},
    {RECORD_FRAMES, sizeof(struct journal_frames)},
    {RECORD_COUNTERS, sizeof(struct journal_counters)},
    {RECORD_CALL_SITE, sizeof(struct journal_call_site), check_call_site},
    {RECORD_CALL_PATH, sizeof(struct journal_call_path), check_call_path},
    {0},
};

static void preview_spool(const struct open_spool *spool)
{
    FOR_EACH_ROW (const struct roster_entry, entry, &spool->roster) {
        struct journal_copy journal = {0};
        if (open_spool_preview_journal(spool, entry, ~0U, &journal))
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
    bool step_is_sampled = rank->input->features & FEATURE_SAMPLE;
    if (step_is_sampled && !(process->journal->header->features & FEATURE_SAMPLE))
        return;
    if (rank->input->resolver)
        state->places = samples_add_process(process, &state->indexes);
    else if (step_is_sampled)
        profile_warn(rank->profile, rank->row.rank, &samples_gaps[GAP_SAMPLES_UNSEALED], NULL, 1);
}

static void add_tracks(struct making *m)
{
    const struct frame_place *places = state_of(m->process->rank)->places;
    /* Only a sampled rank keeps all its paths, and in their rows. */
    if (places && m->process->rank->input->features & FEATURE_SAMPLE)
        samples_add_tracks(m, places);
}

static void finish_rank(struct sealed_rank *rank)
{
    struct rank_state *state = state_of(rank);
    samples_finish_rank(rank, &state->indexes);
    free(state->places);
}

const struct source_sealing samples_sealing = {
    .records = records,
    .preview_spool = preview_spool,
    .add_process = add_process,
    .add_tracks = add_tracks,
    .finish_rank = finish_rank,
};
