#include "merge/share.h"

#include "model/lighter_names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct extent {
    int64_t rank;
    /* For each shared table: how many; in an order to write, the place of the first. */
    uint64_t rows[];
};

void share_init(struct share *share, const struct crew *crew, const char *scratch_folder)
{
    *share = (struct share){.crew = crew,
                            .extents.schema = &share->extent_schema,
                            .open_threads.schema = &thread_schema};
    profile_init(&share->own, LEVEL_STEP);
    struct profile_table tables[MOST_SHARED_TABLES];
    share->table_count = step_shared_tables(&share->own, tables);
    share->extent_schema.row_size = sizeof(struct extent) + share->table_count * sizeof(uint64_t);
    partial_init(&share->partial);
    spill_init(&share->spill, scratch_folder);
}

void share_destroy(struct share *share)
{
    partial_destroy(&share->partial);
    spill_destroy(&share->spill);
    table_clear(&share->extents);
    profile_destroy(&share->own);
    table_clear(&share->open_threads);
}

/* A part of a step has no more names than the whole, so the leader's verdict is the same however
 * the ranks are shared out. */
static void judge_crowding(struct share *share, bool has_all_ranks)
{
    struct profile *step = &share->partial.step;
    if (share->kept)
        return;
    share->is_crowded |= step_passes_name_limit(step, has_all_ranks);
    if (step->tree.count == share->counted_rows || step->tree.count <= MOST_NAMED_KERNELS)
        return;
    share->counted_rows = step->tree.count;
    share->is_crowded |= tree_count_named(&step->tree, KIND_REGION) > MOST_NAMED_REGIONS ||
                         tree_count_named(&step->calls, KIND_KERNEL) > MOST_NAMED_KERNELS;
}

static void widen_text(struct share *share, size_t table, uint64_t width)
{
    if (width > share->text_widths[table])
        share->text_widths[table] = width;
}

void share_add_rank(struct share *share, struct profile *rank)
{
    struct profile *step = &share->partial.step;
    struct extent *extent = table_grow(&share->extents, 1);
    extent->rank = row_rank(rank->ranks.rows);
    if (share->kept)
        rank_fold(rank, share->kept);
    rank_warn_of_folding(rank);
    partial_add_rank(&share->partial, rank);
    judge_crowding(share, false);
    struct profile_table tables[MOST_SHARED_TABLES];
    size_t count = step_shared_tables(step, tables);
    for (size_t i = 0; i < count; i++) {
        extent->rows[i] = tables[i].table->count;
        widen_text(share, i, share_text_width(tables[i].table));
    }
    FOR_EACH_ROW (const struct thread_row, thread, &step->threads)
        if (thread->inside != NOT_KNOWN)
            table_append(&share->open_threads, thread);
    spill_add(&share->spill, extent->rank, step);
}

/* A share travels as whether it is crowded, and if not, its tables. */
static void absorb_share(const char *data, void *context)
{
    struct share *share = context;
    share->is_crowded |= *data++;
    if (share->is_crowded)
        return;
    struct profile step;
    profile_init(&step, LEVEL_STEP);
    uint64_t widths[MOST_SHARED_TABLES];
    memcpy(widths, table_unpack(step_unpack(data, &step), &share->extents), sizeof widths);
    for (size_t i = 0; i < share->table_count; i++)
        widen_text(share, i, widths[i]);
    partial_add_step(&share->partial, &step);
    profile_destroy(&step);
    judge_crowding(share, false);
}

static void pack_share(struct bytes *bytes, void *context)
{
    struct share *share = context;
    bytes_add(bytes, &(char){(char)share->is_crowded}, 1);
    if (!share->is_crowded) {
        step_pack(&share->partial.step, bytes);
        table_pack(&share->extents, bytes);
        bytes_add(bytes, share->text_widths, sizeof share->text_widths);
    }
    partial_destroy(&share->partial);
    table_clear(&share->extents);
}

static bool agree_on_crowding(struct share *share)
{
    struct bytes verdict = {0};
    if (!share->crew->member)
        judge_crowding(share, true);
    bytes_add(&verdict, &(char){(char)share->is_crowded}, 1);
    bool agreed = crew_broadcast(share->crew, &verdict);
    share->is_crowded = agreed && *verdict.data;
    bytes_clear(&verdict);
    return agreed;
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(row_rank(a), row_rank(b));
}

bool share_reduce(struct share *share)
{
    const struct profile *step = &share->partial.step;
    FOR_EACH_TABLE (at, step)
        if (at.declared->is_pointed_to)
            table_copy(same_table_in(&share->own, at), at.table);
    table_take(&share->partial.step.threads, &share->open_threads);
    if (!crew_reduce(share->crew, &(struct reduction){absorb_share, pack_share, share}) ||
        !agree_on_crowding(share))
        return false;
    if (!share->crew->member && !share->is_crowded) {
        partial_finish(&share->partial);
        table_sort(&share->extents, compare_ranks);
    }
    return true;
}

/* Returns where each row of the share's own tree lies in the step's. Free it. */
static int64_t *find_new_rows(const struct share *share, struct table *step_tree)
{
    struct tree_index index = {.tree = step_tree};
    int64_t *new_rows = xcalloc(share->own.tree.count, sizeof *new_rows);
    for (size_t i = 0; i < share->own.tree.count; i++) {
        struct tree_key key = *(const struct tree_key *)table_row(&share->own.tree, i);
        key.parent = key.parent == NOT_KNOWN ? NOT_KNOWN : new_rows[key.parent];
        new_rows[i] = tree_index_row(&index, key);
    }
    tree_index_destroy(&index);
    return new_rows;
}

/* The spill's rows go to `step`, or else through `writer` to `places`. */
struct replay {
    int64_t *new_rows;
    struct profile *step;
    struct share_writer *writer;
    struct table places;
    const struct profile *own;
    struct mergers mergers;
};

static void replay_rank(int64_t rank, struct profile *rows, void *context)
{
    struct replay *replay = context;
    struct profile_table from[MOST_SHARED_TABLES];
    profile_renumber(rows, replay->new_rows);
    mergers_repoint(&replay->mergers, replay->own, rows);
    size_t count = step_shared_tables(rows, from);
    if (replay->step) {
        for (size_t i = 0; i < count; i++)
            table_take(same_table_in(replay->step, from[i]), from[i].table);
        return;
    }
    const struct extent *place = bsearch(&rank, replay->places.rows, replay->places.count,
                                         replay->places.schema->row_size, compare_ranks);
    for (size_t i = 0; place && i < count; i++)
        share_write(replay->writer, i, place->rows[i], from[i].table);
}

/* Gives the spill's rows the numbers that they have in the step's tables. */
static int replay_spill(struct share *share, struct replay *replay, struct profile *step)
{
    replay->new_rows = find_new_rows(share, &step->tree);
    replay->own = &share->own;
    mergers_create(&replay->mergers, step);
    int cause = spill_replay(&share->spill, replay_rank, replay);
    mergers_destroy(&replay->mergers);
    free(replay->new_rows);
    return cause;
}

int share_keep_in_memory(struct share *share)
{
    struct profile *step = &share->partial.step;
    table_clear(&step->threads);
    int cause = replay_spill(share, &(struct replay){.step = step}, step);
    step_sort_by_rank(step);
    return cause;
}

void share_measure(const struct share *share, struct shared_file *file)
{
    *file = (struct shared_file){0};
    memcpy(file->text_widths, share->text_widths, sizeof file->text_widths);
    for (size_t at = 0; at < share->extents.count; at++) {
        const struct extent *extent = table_row(&share->extents, at);
        for (size_t i = 0; i < share->table_count; i++)
            file->rows[i] += extent->rows[i];
    }
}

static void absorb_cause(const char *data, void *cause)
{
    if (!*(int *)cause)
        memcpy(cause, data, sizeof(int));
}

static void pack_cause(struct bytes *bytes, void *cause)
{
    bytes_add(bytes, cause, sizeof(int));
}

int agree_on_cause(const struct crew *crew, int cause)
{
    struct bytes bytes = {0};
    bool agreed = crew_reduce(crew, &(struct reduction){absorb_cause, pack_cause, &cause});
    pack_cause(&bytes, &cause);
    if ((agreed = agreed && crew_broadcast(crew, &bytes)))
        memcpy(&cause, bytes.data, sizeof cause);
    bytes_clear(&bytes);
    return agreed ? cause : ECHILD;
}

/* An order is the file, the step's tables that rows point to, and the places of each rank's rows.
 */
static int carry_out(struct share *share, const struct bytes *order)
{
    struct shared_file file;
    memcpy(&file, order->data, sizeof file);
    /* Parallel HDF5 would hang if only some could open it. */
    int cause = agree_on_cause(share->crew, access(file.path, W_OK) < 0 ? errno : 0);
    if (cause)
        return cause;
    struct replay replay = {.places.schema = &share->extent_schema};
    struct profile step;
    profile_init(&step, LEVEL_STEP);
    const char *data = order->data + sizeof file;
    FOR_EACH_TABLE (at, &step)
        if (at.declared->is_pointed_to)
            data = table_unpack(data, at.table);
    table_unpack(data, &replay.places);
    replay.writer = share_open(&file, share->crew->parallel);
    int unread = replay_spill(share, &replay, &step);
    int unwritten = share_close(replay.writer);
    table_clear(&replay.places);
    profile_destroy(&step);
    return agree_on_cause(share->crew, unread ? unread : unwritten);
}

int share_lead_writing(struct share *share, const struct shared_file *file)
{
    struct table places = {.schema = &share->extent_schema};
    uint64_t next[MOST_SHARED_TABLES] = {0};
    for (size_t at = 0; at < share->extents.count; at++) {
        struct extent *place = table_append(&places, table_row(&share->extents, at));
        for (size_t i = 0; i < share->table_count; i++) {
            uint64_t rows = place->rows[i];
            place->rows[i] = next[i];
            next[i] += rows;
        }
    }
    struct bytes order = {0};
    bytes_add(&order, file, sizeof *file);
    FOR_EACH_TABLE (at, &share->partial.step)
        if (at.declared->is_pointed_to)
            table_pack(at.table, &order);
    table_pack(&places, &order);
    table_clear(&places);
    int cause = crew_broadcast(share->crew, &order) ? carry_out(share, &order) : ECHILD;
    bytes_clear(&order);
    return cause;
}

void share_dismiss(const struct share *share)
{
    crew_broadcast(share->crew, &(struct bytes){0});
}

void share_follow(struct share *share)
{
    struct bytes order = {0};
    while (crew_broadcast(share->crew, &order) && order.size)
        carry_out(share, &order);
    bytes_clear(&order);
}
