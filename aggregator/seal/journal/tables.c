#include "seal/journal/tables.h"

#include "annotations/records.h"
#include "journal/environment.h"
#include "mpi/records.h"
#include "seal/journal/gaps.h"
#include "seal/source.h"
#include "symbols/region_names.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

_Static_assert((int)TIMELINE_BINS == JOURNAL_TIMELINE_BINS, "the timeline is copied bin by bin");
_Static_assert((int)SIZE_BUCKETS == JOURNAL_SIZE_BUCKETS, "the histogram is copied likewise");

#define MOSTLY 16.0 /* times as much as the rest */

double sealed_seconds(const struct sealed_process *p, double ticks)
{
    return fmax(ticks, 0) / p->journal->ticks_per_s;
}

static const struct journal_node *node_at(const struct sealed_process *p, uint32_t offset)
{
    return journal_record_at(p->journal, offset, RECORD_NODE);
}

static const enum tree_kind kinds[NODE_KIND_COUNT] = {
    [NODE_REGION] = KIND_REGION,     [NODE_MPI] = KIND_MPI,         [NODE_MPI_INIT] = KIND_MPI,
    [NODE_MPI_FINALIZE] = KIND_MPI,  [NODE_PMIX] = KIND_PMIX,       [NODE_GPU_CALL] = KIND_GPU_CALL,
    [NODE_GPU_WAIT] = KIND_GPU_WAIT, [NODE_DETACHED] = KIND_REGION,
};

/* Rows are made on demand, so that what was only ever entered during a pause gets none. */
int64_t sealed_make_row(struct sealed_process *p, uint32_t offset)
{
    const struct journal_node *node = node_at(p, offset);
    if (!node)
        return NOT_KNOWN;
    if (node->kind == NODE_ROOT)
        return sealed_make_row(p, reuses_node_of_record(&p->reuses, node->anchor, offset));
    int64_t *known = &p->tree_rows[offset / JOURNAL_ALIGN];
    if (!*known) {
        uint32_t parent = node->kind == NODE_DETACHED
                              ? reuses_node_of_record(&p->reuses, node->parent, offset)
                              : node->parent;
        struct tree_key key = {sealed_make_row(p, parent), kinds[node->kind],
                               journal_node_name(node)};
        char *readable = node->has_symbol ? region_name_readable(key.name) : NULL;
        key.name = readable ? readable : key.name;
        *known = tree_index_row(&p->rank->tree, key) + 1;
        free(readable);
    }
    return *known - 1;
}

int64_t sealed_row(const struct sealed_process *p, uint32_t node)
{
    const struct journal_node *record;
    while ((record = node_at(p, node)) && !p->tree_rows[node / JOURNAL_ALIGN])
        node = node_above(record);
    return record ? p->tree_rows[node / JOURNAL_ALIGN] - 1 : NOT_KNOWN;
}

double sealed_open_s(const struct sealed_process *p, const struct journal_node *node)
{
    return node->ticks < 0 ? sealed_seconds(p, p->end - (double)node->entered) : 0;
}

static void add_traffic(struct sealed_process *p, const struct journal_node *node, int64_t row,
                        struct tree_totals *totals)
{
    const struct journal_traffic *traffic = (const void *)(node + 1);
    bool decoded = !p->journal->header->gaps[GAP_MPI_UNKNOWN];
    totals->bytes_sent = decoded ? count_of(traffic->sent) : NOT_KNOWN;
    totals->bytes_received = decoded ? count_of(traffic->received) : NOT_KNOWN;
    for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
        if (traffic->sizes[bucket])
            table_append(&p->rank->profile->sizes,
                         &(struct size_row){row, bucket ? INT64_C(1) << (bucket - 1) : 0,
                                            count_of(traffic->sizes[bucket])});
}

static void add_to_process_times(struct sealed_process *p, const struct journal_node *node,
                                 double time_s)
{
    if (node->kind == NODE_MPI) {
        while (node->kind != NODE_ROOT)
            node = node_at(p, node->parent);
        p->thread_mpi_s[node->parent / JOURNAL_ALIGN] += time_s;
    } else if (node->kind == NODE_MPI_INIT) {
        p->times.uses_mpi = true;
        p->times.init_s += time_s;
    } else if (node->kind == NODE_MPI_FINALIZE) {
        p->times.finalize_s += time_s;
    } else if (node->kind == NODE_PMIX && node_at(p, node->parent)->kind == NODE_MPI_INIT) {
        p->times.init_pmix_s += time_s;
    }
}

/* Then its time is none of the parent's, and must not come off that one's self time. */
static bool runs_beside_parent(const struct sealed_process *p, const struct journal_node *node)
{
    return node->kind == NODE_DETACHED ||
           (node->kind == NODE_REGION && node_at(p, node->parent)->kind == NODE_ROOT);
}

static void add_node(struct sealed_process *p, const struct journal_node *node, uint32_t offset)
{
    bool is_open = node->ticks < 0;
    double open_s = sealed_open_s(p, node);
    double time_s =
        open_s + sealed_seconds(p, (double)node->ticks + (is_open ? (double)node->entered : 0));
    if (node->kind == NODE_DETACHED && is_open) /* it was entered before it was detached */
        time_s = sealed_seconds(p, (double)node->ticks + p->end);
    struct tree_totals totals = {
        .calls = add_counts(count_of(node->calls), node->uncounted && open_s > 0),
        .shortest_s =
            node->shortest == INT64_MAX ? open_s : sealed_seconds(p, (double)node->shortest),
        .longest_s = fmax(sealed_seconds(p, (double)node->longest), open_s),
    };
    /* A region that outlasts the range around it goes on in a node where it is not counted. */
    bool is_empty = !totals.calls && time_s == 0;
    if (node->kind == NODE_ROOT || (is_empty && !reuses_find(&p->reuses, offset)))
        return;

    /* Requests may complete after the figures of their call have moved. */
    int64_t index =
        sealed_make_row(p, is_empty ? reuses_node_of_record(&p->reuses, offset, 0) : offset);
    if (node->kind == NODE_MPI)
        add_traffic(p, node, index, &totals);
    struct tree_row *row = table_row(&p->rank->profile->tree, (size_t)index);
    tree_totals_add(&row->totals, &totals);
    row->time_s += time_s;
    if (node->kind == NODE_DETACHED) {
        p->times.left_open |= is_open;
        p->times.is_unbalanced |= is_open;
    }
    if (row->key.parent != NOT_KNOWN && runs_beside_parent(p, node))
        ((struct tree_row *)table_row(&p->rank->profile->tree, (size_t)row->key.parent))->self_s +=
            time_s;
    add_to_process_times(p, node, time_s);
}

static void double_bin_width(struct timeline_row *timeline)
{
    for (size_t i = 0; i < TIMELINE_BINS; i++)
        timeline->mpi_s[i] =
            2 * i < TIMELINE_BINS ? timeline->mpi_s[2 * i] + timeline->mpi_s[2 * i + 1] : 0;
    timeline->bin_s *= 2;
}

static void add_timeline(struct timeline_row *sum, struct timeline_row *more)
{
    while (sum->bin_s < more->bin_s)
        double_bin_width(sum);
    while (more->bin_s < sum->bin_s)
        double_bin_width(more);
    for (size_t i = 0; i < TIMELINE_BINS; i++)
        sum->mpi_s[i] += more->mpi_s[i];
}

static void read_timeline(const struct sealed_process *p, const struct journal_thread *thread,
                          const struct journal_node *open_call, struct timeline_row *timeline)
{
    double start = (double)p->journal->header->start_ticks;
    timeline->span_s = sealed_seconds(p, p->end - start);
    timeline->bin_s = sealed_seconds(p, ldexp(1, (int)thread->shift));
    for (int i = 0; i < TIMELINE_BINS; i++)
        timeline->mpi_s[i] = sealed_seconds(p, (double)thread->bins[thread->shift & 1][i]);

    /* The writer widens bins only when a call ends, and the run went on after the last one. */
    while (timeline->bin_s * TIMELINE_BINS < timeline->span_s)
        double_bin_width(timeline);
    double since_s = timeline->span_s - (open_call ? sealed_open_s(p, open_call) : 0);
    for (int i = 0; i < TIMELINE_BINS; i++)
        timeline->mpi_s[i] += fmax(0, fmin(timeline->span_s, (i + 1) * timeline->bin_s) -
                                          fmax(since_s, i * timeline->bin_s));
}

/* Returns the MPI call that `node` is or lies in, or NULL. */
static const struct journal_node *enclosing_call(const struct sealed_process *p,
                                                 const struct journal_node *node)
{
    while (node && node->kind != NODE_ROOT && kinds[node->kind] != KIND_MPI)
        node = node_at(p, node->parent);
    return node && node->kind != NODE_ROOT ? node : NULL;
}

uint32_t sealed_open_node(const struct sealed_process *p, const struct journal_thread *thread)
{
    uint32_t current = thread->current;
    const struct journal_node *inside;
    while ((inside = node_at(p, current)) && inside->kind == NODE_REGION && inside->ticks >= 0)
        current = inside->parent; /* another thread ended it */
    return current;
}

static void add_thread(struct sealed_process *p, const struct journal_thread *thread, double mpi_s)
{
    uint32_t current = sealed_open_node(p, thread);
    const struct journal_node *inside = node_at(p, current);
    const struct journal_node *call = enclosing_call(p, inside);
    const struct journal_communicator *communicator =
        journal_record_at(p->journal, thread->envelope.communicator, RECORD_COMMUNICATOR);
    struct thread_row row = {
        .rank = p->rank->row.rank,
        .pid = p->journal->header->pid,
        .tid = thread->tid,
        .mpi_s = mpi_s,
        .inside = inside && inside->kind != NODE_ROOT ? sealed_make_row(p, current) : NOT_KNOWN,
        .inside_s = inside ? sealed_open_s(p, inside) : 0,
        .peer = call ? thread->envelope.peer : JOURNAL_NONE,
        .tag = call ? thread->envelope.tag : JOURNAL_NONE,
        .communicator = call && communicator ? count_of(communicator->id) : NOT_KNOWN,
    };
    table_append(&p->rank->profile->threads, &row);
    p->times.left_open |= row.inside != NOT_KNOWN;
    p->times.is_unbalanced |=
        row.inside != NOT_KNOWN &&
        (node_at(p, inside->parent)->kind != NODE_ROOT || !kind_is_gpu_call(kinds[inside->kind]));
}

void sealed_count_mpi_time(struct sealed_process *p)
{
    p->times.mpi_s = 0;
    p->times.timeline = (struct timeline_row){0};
    const struct journal_thread *thread;
    for (uint32_t at = 0; (thread = journal_next(p->journal, &at, RECORD_THREAD));) {
        double mpi_s = p->thread_mpi_s[at / JOURNAL_ALIGN];
        bool is_first = p->times.timeline.bin_s == 0;
        bool adds_up = !is_first && p->journal->header->mpi_takes_turns;
        if (isnan(mpi_s) || !(is_first || adds_up || mpi_s > p->times.mpi_s))
            continue;
        struct timeline_row timeline = {0};
        read_timeline(p, thread, enclosing_call(p, node_at(p, sealed_open_node(p, thread))),
                      &timeline);
        p->times.mpi_s = mpi_s + (adds_up ? p->times.mpi_s : 0);
        if (adds_up)
            add_timeline(&p->times.timeline, &timeline);
        else
            p->times.timeline = timeline;
    }
    p->times.mpi_s = fmin(p->times.mpi_s, p->times.window_s);
}

/* Any thread may have a record, for having opened a file or waited. Those are left out. */
static void add_threads(struct sealed_process *p)
{
    const struct journal_copy *journal = p->journal;
    bool *has_tree = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *has_tree);
    const struct journal_node *node;
    for (uint32_t at = 0; (node = journal_next(journal, &at, RECORD_NODE));) {
        const struct journal_node *root = node->kind == NODE_ROOT ? node : node_at(p, node->parent);
        if (root->kind == NODE_ROOT && (root != node || root->anchor))
            has_tree[root->parent / JOURNAL_ALIGN] = true;
    }
    const struct journal_thread *thread;
    for (uint32_t at = 0; (thread = journal_next(journal, &at, RECORD_THREAD));)
        if (has_tree[at / JOURNAL_ALIGN] || (journal->header->features & FEATURE_SAMPLE))
            add_thread(p, thread, p->thread_mpi_s[at / JOURNAL_ALIGN]);
    free(has_tree);
}

/* From here on, what points at the node counts for the regions that were in it before. */
static void point_to_folded(struct sealed_process *p, uint32_t node, uint32_t record,
                            int64_t *folded_rows)
{
    uint32_t folded = reuses_node_of_record(&p->reuses, node, record);
    if (folded != node)
        folded_rows[node / JOURNAL_ALIGN] = sealed_make_row(p, folded) + 1;
}

/* Samples are estimates anyway, so a few of earlier regions do no harm. */
static bool has_mostly_own_samples(const struct sealed_process *p,
                                   const struct journal_reuse *reuse)
{
    const struct journal_node *node = node_at(p, reuse->node);
    double own = (double)node->ticks + (node->ticks < 0 ? p->end : 0);
    return own > 0 && (!(p->journal->header->features & FEATURE_SAMPLE) ||
                       own > MOSTLY * (double)reuse->earlier_ticks);
}

/* A reused node's own row stays at the place of its journal_reuse. */
static void redirect_reused_nodes(struct sealed_process *p)
{
    const struct journal_copy *journal = p->journal;
    int64_t *folded_rows = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *folded_rows);
    for (uint32_t at = 0; at < journal->size; at += JOURNAL_ALIGN)
        point_to_folded(p, journal_region_of(journal, at), at, folded_rows);
    const struct journal_reuse *reuse;
    for (uint32_t at = 0; (reuse = journal_next(journal, &at, RECORD_REUSE));) {
        if (reuses_find(&p->reuses, reuse->node) != reuse)
            continue;
        p->tree_rows[at / JOURNAL_ALIGN] = p->tree_rows[reuse->node / JOURNAL_ALIGN];
        if (!has_mostly_own_samples(p, reuse))
            point_to_folded(p, reuse->node, 0, folded_rows);
    }
    for (size_t i = 0; i < journal->size / JOURNAL_ALIGN; i++)
        if (folded_rows[i])
            p->tree_rows[i] = folded_rows[i];
    free(folded_rows);
}

static void add_plain_records(const struct sealed_process *p)
{
    const struct journal_peer *peer;
    for (uint32_t at = 0; (peer = journal_next(p->journal, &at, RECORD_PEER));)
        if (peer->messages) /* all may have been cancelled */
            table_append(&p->rank->profile->peers,
                         &(struct peer_row){p->rank->row.rank, peer->rank, count_of(peer->messages),
                                            count_of(peer->bytes)});
    const struct journal_communicator *comm;
    for (uint32_t at = 0; (comm = journal_next(p->journal, &at, RECORD_COMMUNICATOR));)
        table_append(&p->rank->profile->communicators,
                     &(struct communicator_row){p->rank->row.rank, count_of(comm->id), comm->name,
                                                comm->size, comm->rank, count_of(comm->collectives),
                                                comm->freed != 0});
    const struct journal_metadata *entry;
    for (uint32_t at = 0; (entry = journal_next(p->journal, &at, RECORD_METADATA));)
        table_append(
            &p->rank->profile->metadata,
            &(struct metadata_row){p->rank->row.rank, entry->key, entry->values[entry->current]});
}

static void settle_times(struct sealed_process *p, double end_ticks)
{
    const struct journal_header *header = p->journal->header;
    struct process_times *times = &p->times;
    times->paused_s = sealed_seconds(p, end_ticks - p->end);
    times->uses_mpi |= header->mpi_begin != 0;
    if (header->mpi_begin)
        times->window_s = sealed_seconds(p, (header->mpi_end ? (double)header->mpi_end : p->end) -
                                                (double)header->mpi_begin);
    sealed_count_mpi_time(p);
    /* Non-blocking PMIx calls overlap. */
    times->init_pmix_s = fmin(times->init_pmix_s, times->init_s);
}

void sealed_process_add_tables(struct sealed_process *p)
{
    const struct journal_copy *journal = p->journal;
    const struct journal_header *header = journal->header;
    double lived_s = fmax((double)p->end_ns - (double)header->start_monotonic_ns, 0) / 1e9;
    double end_ticks = (double)header->start_ticks + lived_s * journal->ticks_per_s;
    p->end = header->pause < 0 ? -(double)header->pause : end_ticks - (double)header->pause;
    p->reuses = reuses_read(journal);
    p->tree_rows = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *p->tree_rows);

    p->thread_mpi_s = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *p->thread_mpi_s);
    p->site_numbers = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *p->site_numbers);
    const struct journal_node *node;
    for (uint32_t at = 0; (node = journal_next(journal, &at, RECORD_NODE));)
        add_node(p, node, at);
    add_threads(p);
    settle_times(p, end_ticks);
    SOURCES_CALL(sealing, add_to_tree, p);
    if (p->reuses.of_nodes)
        redirect_reused_nodes(p);
    add_plain_records(p);
    gaps_add_warnings(journal, p->rank->row.rank, p->rank->profile);
    SOURCES_CALL(sealing, add_process, p);
}

void sealed_process_destroy(struct sealed_process *p)
{
    reuses_destroy(&p->reuses);
    free(p->tree_rows);
    free(p->thread_mpi_s);
    free(p->site_numbers);
}

static void finish_tree(struct table *tree)
{
    struct tree_row *rows = tree->rows;
    for (size_t i = tree->count; i--;) { /* children before their parents */
        struct tree_row *row = &rows[i];
        row->self_s = fmax(row->self_s + row->time_s, 0);
        if (row->key.kind == KIND_MPI)
            row->mpi_s = row->time_s;
        if (kind_runs_on_device(row->key.kind))
            row->gpu_s = row->time_s;
        if (row->key.parent == NOT_KNOWN)
            continue;
        struct tree_row *parent = &rows[row->key.parent];
        parent->mpi_s += row->mpi_s;
        parent->gpu_s += row->gpu_s;
        if (row->key.kind == KIND_REGION ||
            (parent->key.kind != KIND_REGION && !kind_runs_on_device(row->key.kind)))
            parent->self_s -= row->time_s;
    }
}

void rank_finish_tables(struct sealed_rank *rank)
{
    tree_index_destroy(&rank->tree);
    finish_tree(&rank->profile->tree);
    SOURCES_CALL(sealing, finish_rank, rank);
    source_states_destroy(&rank->states);
    if (!rank->input->trace) /* whose exchanges need them yet */
        table_clear(&rank->site_rows);
    rank_fold_tables(rank->profile);
}
