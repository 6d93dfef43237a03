/* Turns a rank's timed calls into its sites. The source `samples` declares their records, and asks
 * for their names. */
#include "seal/source.h"
#include "sources/samples/seal/frames.h"
#include "sources/sites/naming.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* A rank keeps its costliest uses of sites, and adds up the rest for each call and region. */
    USES_OF_A_STEP = 4000000,
    LEAST_USES = 40,
    MOST_USES = 10000,
};

struct claimed_use {
    struct site_use_row use;
    enum call_claim claim;
};

static const struct schema claimed_schema = {.row_size = sizeof(struct claimed_use)};

struct rank_state {
    struct site_index sites;
    struct table claimed;
    double asked_s[CLAIM_COUNT];
};

static struct rank_state *state_of(struct sealed_rank *rank)
{
    struct rank_state *state = source_state(&rank->states, &sites_source, sizeof *state);
    state->sites.rows = sites_table(rank->profile);
    state->claimed.schema = &claimed_schema;
    return state;
}

static int64_t region_of(const struct sealed_process *process, const struct timed_call *call)
{
    int64_t row = sealed_row(process, call->node);
    /* A site's figures are those of its node's present path. */
    const struct journal_reuse *reuse =
        call->kind == PATH_OF_MPI ? reuses_find(&process->reuses, call->node) : NULL;
    if (reuse)
        row = process->tree_rows[((const char *)reuse - (const char *)process->journal->header) /
                                 JOURNAL_ALIGN] -
              1;
    const struct tree_key *key;
    while (row != NOT_KNOWN &&
           (key = table_row(&process->rank->profile->tree, (size_t)row))->kind != KIND_REGION)
        row = key->parent;
    return row;
}

static void add_call(const struct sealed_process *process, const struct timed_call *call)
{
    struct rank_state *state = state_of(process->rank);
    struct site_use_row use = {process->rank->row.rank,
                               region_of(process, call),
                               site_of_call(process, call, &state->sites),
                               call->calls,
                               call->bytes_sent,
                               call->is_open,
                               call->time_s};
    table_append(&state->claimed, &(struct claimed_use){use, call->claim});
}

static void add_process(struct sealed_process *process)
{
    const struct rank_input *input = process->rank->input;
    if (input->is_live && !input->resolver) /* for `jobprof top`, which shows no sites */
        return;
    struct timed_calls calls = timed_calls_read(process);
    FOR_EACH_ROW (const struct timed_call, call, &calls.mpi_sites) {
        add_call(process, call);
        size_t place =
            call->site ? (size_t)((const char *)call->site - (const char *)process->journal->header)
                       : call->node;
        process->site_numbers[place / JOURNAL_ALIGN] =
            (uint32_t)state_of(process->rank)->claimed.count;
    }
    FOR_EACH_ROW (const struct timed_call, call, &calls.paths)
        if (call->kind != PATH_OF_MPI)
            add_call(process, call);
    claims_add(state_of(process->rank)->asked_s, &calls);
    timed_calls_destroy(&calls);
}

static int compare_costliest_first(const void *first, const void *second)
{
    const struct site_use_row *a = first, *b = second;
    int order = COMPARE(b->is_open, a->is_open);
    order = order ? order : COMPARE(b->time_s, a->time_s);
    order = order ? order : COMPARE(a->site, b->site);
    return order ? order : COMPARE(a->region, b->region);
}

/* Where keep_costliest has put a use. */
struct moved_use {
    int64_t region, site, new_site;
};

static int compare_moves(const void *first, const void *second)
{
    const struct moved_use *a = first, *b = second;
    return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->region, b->region);
}

static void note_site_rows(struct sealed_rank *rank, struct moved_use *moves, size_t count)
{
    static const struct schema rows_schema = {.row_size = sizeof(int64_t)};
    qsort(moves, count, sizeof *moves, compare_moves);
    rank->site_rows.schema = &rows_schema;
    FOR_EACH_ROW (const struct claimed_use, row, &state_of(rank)->claimed) {
        const struct moved_use *move = bsearch(&(struct moved_use){row->use.region, row->use.site},
                                               moves, count, sizeof *moves, compare_moves);
        table_append(&rank->site_rows, &(int64_t){move ? move->new_site : NOT_KNOWN});
    }
}

/* Leaves only the sites that have a use, in the order of their keys, in which the merge finds them
 * fastest. */
static void keep_costliest(struct sealed_rank *sealed)
{
    struct profile *rank = sealed->profile;
    int64_t ranks = sealed->input->ranks;
    struct table *uses = site_uses_table(rank), all = *sites_table(rank);
    size_t most =
        (size_t)fmax(fmin(USES_OF_A_STEP / fmax((double)ranks, 1), MOST_USES), LEAST_USES);
    site_uses_fold(uses);
    table_sort(uses, compare_costliest_first);
    struct keyed_use {
        struct site_key key;
        struct site_use_row *use;
    } *keyed = xcalloc(uses->count, sizeof *keyed);
    for (size_t i = 0; i < uses->count; i++) {
        struct site_use_row *use = table_row(uses, i);
        const struct site_key *key = &site_at(&all, use->site)->key;
        keyed[i] = (struct keyed_use){i < most ? *key : site_of_others(key->kind, key->call), use};
    }
    qsort(keyed, uses->count, sizeof *keyed, site_compare_keys);
    *sites_table(rank) = (struct table){all.schema};
    struct site_index kept = {sites_table(rank)};
    struct moved_use *moves = xcalloc(uses->count, sizeof *moves);
    for (size_t i = 0; i < uses->count; i++) {
        struct site_use_row *use = keyed[i].use;
        moves[i] = (struct moved_use){use->region, use->site, site_index_row(&kept, &keyed[i].key)};
        use->site = moves[i].new_site;
    }
    note_site_rows(sealed, moves, uses->count);
    free(moves);
    site_index_destroy(&kept);
    free(keyed);
    table_clear(&all);
}

static void finish_rank(struct sealed_rank *rank)
{
    struct rank_state *state = state_of(rank);
    double parts[CLAIM_COUNT];
    claims_settle(state->asked_s, &rank->row, parts);
    FOR_EACH_ROW (struct claimed_use, row, &state->claimed) {
        row->use.time_s *= parts[row->claim];
        /* Other threads are always in some wait at the end. */
        row->use.is_open &= row->claim != CLAIM_OF_OTHER_SLEEP && row->claim != CLAIM_OF_OTHER_WAIT;
        if (row->use.time_s > 0 || row->use.calls > 0)
            table_append(site_uses_table(rank->profile), &row->use);
    }
    site_index_destroy(&state->sites);
    keep_costliest(rank);
    table_clear(&state->claimed);
}

const struct source_sealing sites_sealing = {
    .add_process = add_process,
    .finish_rank = finish_rank,
};
