#include "seal/journal/tables.h"

#include "journal/environment.h"
#include "model/lighter_names.h"
#include "seal/journal/gaps.h"
#include "seal/journal/reuse.h"
#include "sources/gpu/seal.h"
#include "sources/gpu/tables.h"
#include "sources/loops/seal.h"
#include "symbols/region_names.h"
#include "util/alloc.h"
#include "mpi/records.h"
#include "openmp/records.h"
#include "gpu/records.h"
#include "annotations/records.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)TIMELINE_BINS == JOURNAL_TIMELINE_BINS, "the timeline is copied bin by bin");
_Static_assert((int)SIZE_BUCKETS == JOURNAL_SIZE_BUCKETS, "the histogram is copied likewise");

#define MOSTLY 16.0 /* times as much as the rest */

/* Ticks are handled as doubles, so that no scribbled value can overflow. */
struct conversion {
    const struct journal_copy *journal;
    struct profile *profile;
    struct tree_index *tree;
    int64_t rank;
    double end; /* in recorded time */
    struct process_times times;
    struct reuses reuses;
    /* For each JOURNAL_ALIGN bytes of the journal. */
    int64_t *tree_rows;   /* a node's row plus one, once it has one */
    int64_t *folded_rows; /* likewise, of the regions that were in it before */
    double *thread_mpi_s; /* a thread's time in MPI */
};

static double seconds(const struct conversion *c, double ticks)
{
    return fmax(ticks, 0) / c->journal->ticks_per_s;
}

static const struct journal_node *node_at(const struct conversion *c, uint32_t offset)
{
    return journal_record_at(c->journal, offset, RECORD_NODE);
}

static const enum tree_kind kinds[NODE_KIND_COUNT] = {
    [NODE_REGION] = KIND_REGION,     [NODE_MPI] = KIND_MPI,         [NODE_MPI_INIT] = KIND_MPI,
    [NODE_MPI_FINALIZE] = KIND_MPI,  [NODE_PMIX] = KIND_PMIX,       [NODE_GPU_CALL] = KIND_GPU_CALL,
    [NODE_GPU_WAIT] = KIND_GPU_WAIT, [NODE_DETACHED] = KIND_REGION,
};

/* Rows are made on demand, so that what was only ever entered during a pause gets none. */
static int64_t row_of(struct conversion *c, uint32_t offset)
{
    const struct journal_node *node = node_at(c, offset);
    if (!node)
        return NOT_KNOWN;
    if (node->kind == NODE_ROOT)
        return row_of(c, reuses_node_of_record(&c->reuses, node->anchor, offset));
    int64_t *known = &c->tree_rows[offset / JOURNAL_ALIGN];
    if (!*known) {
        uint32_t parent = node->kind == NODE_DETACHED
                              ? reuses_node_of_record(&c->reuses, node->parent, offset)
                              : node->parent;
        struct tree_key key = {row_of(c, parent), kinds[node->kind], journal_node_name(node)};
        char *readable = node->has_symbol ? region_name_readable(key.name) : NULL;
        key.name = readable ? readable : key.name;
        *known = tree_index_row(c->tree, key) + 1;
        free(readable);
    }
    return *known - 1;
}

static double open_for_s(const struct conversion *c, const struct journal_node *node)
{
    return node->ticks < 0 ? seconds(c, c->end - (double)node->entered) : 0;
}

static void add_traffic(struct conversion *c, const struct journal_node *node, int64_t row,
                        struct tree_totals *totals)
{
    const struct journal_traffic *traffic = (const void *)(node + 1);
    bool decoded = !c->journal->header->gaps[GAP_MPI_UNKNOWN];
    totals->bytes_sent = decoded ? count_of(traffic->sent) : NOT_KNOWN;
    totals->bytes_received = decoded ? count_of(traffic->received) : NOT_KNOWN;
    for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
        if (traffic->sizes[bucket])
            table_append(&c->profile->sizes,
                         &(struct size_row){row, bucket ? INT64_C(1) << (bucket - 1) : 0,
                                            count_of(traffic->sizes[bucket])});
}

static void add_to_process_times(struct conversion *c, const struct journal_node *node,
                                 double time_s)
{
    if (node->kind == NODE_MPI) {
        while (node->kind != NODE_ROOT)
            node = node_at(c, node->parent);
        c->thread_mpi_s[node->parent / JOURNAL_ALIGN] += time_s;
    } else if (node->kind == NODE_MPI_INIT) {
        c->times.uses_mpi = true;
        c->times.init_s += time_s;
    } else if (node->kind == NODE_MPI_FINALIZE) {
        c->times.finalize_s += time_s;
    } else if (node->kind == NODE_PMIX && node_at(c, node->parent)->kind == NODE_MPI_INIT) {
        c->times.init_pmix_s += time_s;
    }
}

/* Then its time is none of the parent's, and must not come off that one's self time. */
static bool runs_beside_parent(const struct conversion *c, const struct journal_node *node)
{
    return node->kind == NODE_DETACHED ||
           (node->kind == NODE_REGION && node_at(c, node->parent)->kind == NODE_ROOT);
}

static void add_node(struct conversion *c, const struct journal_node *node, uint32_t offset)
{
    bool is_open = node->ticks < 0;
    double open_s = open_for_s(c, node);
    double time_s =
        open_s + seconds(c, (double)node->ticks + (is_open ? (double)node->entered : 0));
    if (node->kind == NODE_DETACHED && is_open) /* it was entered before it was detached */
        time_s = seconds(c, (double)node->ticks + c->end);
    struct tree_totals totals = {
        .calls = add_counts(count_of(node->calls), node->uncounted && open_s > 0),
        .shortest_s = node->shortest == INT64_MAX ? open_s : seconds(c, (double)node->shortest),
        .longest_s = fmax(seconds(c, (double)node->longest), open_s),
    };
    /* A region that outlasts the range around it goes on in a node where it is not counted. */
    bool is_empty = !totals.calls && time_s == 0;
    if (node->kind == NODE_ROOT || (is_empty && !reuses_find(&c->reuses, offset)))
        return;

    /* Requests may complete after the figures of their call have moved. */
    int64_t index = row_of(c, is_empty ? reuses_node_of_record(&c->reuses, offset, 0) : offset);
    if (node->kind == NODE_MPI)
        add_traffic(c, node, index, &totals);
    struct tree_row *row = table_row(&c->profile->tree, (size_t)index);
    tree_totals_add(&row->totals, &totals);
    row->time_s += time_s;
    if (node->kind == NODE_DETACHED) {
        c->times.left_open |= is_open;
        c->times.is_unbalanced |= is_open;
    }
    if (row->key.parent != NOT_KNOWN && runs_beside_parent(c, node))
        ((struct tree_row *)table_row(&c->profile->tree, (size_t)row->key.parent))->self_s +=
            time_s;
    add_to_process_times(c, node, time_s);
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

static void read_timeline(const struct conversion *c, const struct journal_thread *thread,
                          const struct journal_node *open_call, struct timeline_row *timeline)
{
    double start = (double)c->journal->header->start_ticks;
    timeline->span_s = seconds(c, c->end - start);
    timeline->bin_s = seconds(c, ldexp(1, (int)thread->shift));
    for (int i = 0; i < TIMELINE_BINS; i++)
        timeline->mpi_s[i] = seconds(c, (double)thread->bins[thread->shift & 1][i]);

    /* The writer widens bins only when a call ends, and the run went on after the last one. */
    while (timeline->bin_s * TIMELINE_BINS < timeline->span_s)
        double_bin_width(timeline);
    double since_s = timeline->span_s - (open_call ? open_for_s(c, open_call) : 0);
    for (int i = 0; i < TIMELINE_BINS; i++)
        timeline->mpi_s[i] += fmax(0, fmin(timeline->span_s, (i + 1) * timeline->bin_s) -
                                          fmax(since_s, i * timeline->bin_s));
}

/* Returns the MPI call that `node` is or lies in, or NULL. */
static const struct journal_node *enclosing_call(const struct conversion *c,
                                                 const struct journal_node *node)
{
    while (node && node->kind != NODE_ROOT && kinds[node->kind] != KIND_MPI)
        node = node_at(c, node->parent);
    return node && node->kind != NODE_ROOT ? node : NULL;
}

static void add_gpu_calls(struct conversion *c, const struct journal_thread *thread,
                          const struct journal_node *inside)
{
    enum journal_phase phase = journal_window_phase(c->journal->header);
    unsigned open = inside && journal_phase(c->journal->header) == phase ? inside->kind : NODE_ROOT;
    double open_s = open == NODE_GPU_CALL || open == NODE_GPU_WAIT ? open_for_s(c, inside) : 0;
    double call_s = seconds(c, (double)thread->gpu_call_ticks[phase]) + open_s;
    if (call_s <= c->times.gpu_call_s)
        return;
    c->times.gpu_call_s = call_s;
    c->times.gpu_wait_s =
        seconds(c, (double)thread->gpu_wait_ticks[phase]) + (open == NODE_GPU_WAIT ? open_s : 0);
}

static void add_thread(struct conversion *c, const struct journal_thread *thread, uint32_t offset)
{
    uint32_t current = thread->current;
    const struct journal_node *inside;
    while ((inside = node_at(c, current)) && inside->kind == NODE_REGION && inside->ticks >= 0)
        current = inside->parent; /* another thread ended it */
    const struct journal_node *call = enclosing_call(c, inside);
    const struct journal_communicator *communicator =
        journal_record_at(c->journal, thread->envelope.communicator, RECORD_COMMUNICATOR);
    struct thread_row row = {
        .rank = c->rank,
        .pid = c->journal->header->pid,
        .tid = thread->tid,
        .mpi_s = c->thread_mpi_s[offset / JOURNAL_ALIGN],
        .inside = inside && inside->kind != NODE_ROOT ? row_of(c, current) : NOT_KNOWN,
        .inside_s = inside ? open_for_s(c, inside) : 0,
        .peer = call ? thread->envelope.peer : JOURNAL_NONE,
        .tag = call ? thread->envelope.tag : JOURNAL_NONE,
        .communicator = call && communicator ? count_of(communicator->id) : NOT_KNOWN,
    };
    table_append(&c->profile->threads, &row);
    c->times.left_open |= row.inside != NOT_KNOWN;
    c->times.is_unbalanced |=
        row.inside != NOT_KNOWN &&
        (node_at(c, inside->parent)->kind != NODE_ROOT || !kind_is_gpu_call(kinds[inside->kind]));
    add_gpu_calls(c, thread, inside);

    struct timeline_row timeline = {0};
    read_timeline(c, thread, call, &timeline);
    bool is_first = c->times.timeline.bin_s == 0;
    if (!is_first && c->journal->header->mpi_takes_turns) {
        c->times.mpi_s += row.mpi_s;
        add_timeline(&c->times.timeline, &timeline);
    } else if (is_first || row.mpi_s > c->times.mpi_s) {
        c->times.mpi_s = row.mpi_s;
        c->times.timeline = timeline;
    }
}

static void add_gpu_totals(struct conversion *c, const struct journal_gpu_totals *totals,
                           uint32_t offset)
{
    const struct journal_reuse *reuse = reuses_find(&c->reuses, totals->region);
    uint32_t region = reuses_node_of_record(&c->reuses, totals->region,
                                            reuse && reuse->had_gpu_work ? 0 : offset);
    c->tree_rows[offset / JOURNAL_ALIGN] =
        gpu_add_totals(c->journal, totals, row_of(c, region), c->profile, c->tree) + 1;
}

/* From here on, what points at the node counts for the regions that were in it before. */
static void point_to_folded(struct conversion *c, uint32_t node, uint32_t record)
{
    uint32_t folded = reuses_node_of_record(&c->reuses, node, record);
    if (folded != node)
        c->folded_rows[node / JOURNAL_ALIGN] = row_of(c, folded) + 1;
}

/* Samples are estimates anyway, so a few of earlier regions do no harm. */
static bool has_mostly_own_samples(const struct conversion *c, const struct journal_reuse *reuse)
{
    const struct journal_node *node = node_at(c, reuse->node);
    double own = (double)node->ticks + (node->ticks < 0 ? c->end : 0);
    return own > 0 && (!(c->journal->header->features & FEATURE_SAMPLE) ||
                       own > MOSTLY * (double)reuse->earlier_ticks);
}

/* A reused node's own row stays at the place of its journal_reuse. */
static void redirect_reused_nodes(struct conversion *c)
{
    const struct journal_copy *journal = c->journal;
    c->folded_rows = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *c->folded_rows);
    const struct journal_loop *loop;
    for (uint32_t at = 0; (loop = journal_next(journal, &at, RECORD_LOOP));)
        point_to_folded(c, loop->region, at);
    const struct journal_team_member *member;
    for (uint32_t at = 0; (member = journal_next(journal, &at, RECORD_TEAM_MEMBER));)
        point_to_folded(c, member->region, at);
    const struct journal_declared_work *work;
    for (uint32_t at = 0; (work = journal_next(journal, &at, RECORD_DECLARED_WORK));)
        point_to_folded(c, work->region, at);
    const struct journal_reuse *reuse;
    for (uint32_t at = 0; (reuse = journal_next(journal, &at, RECORD_REUSE));) {
        if (reuses_find(&c->reuses, reuse->node) != reuse)
            continue;
        c->tree_rows[at / JOURNAL_ALIGN] = c->tree_rows[reuse->node / JOURNAL_ALIGN];
        if (!has_mostly_own_samples(c, reuse))
            point_to_folded(c, reuse->node, 0);
    }
    for (size_t i = 0; i < journal->size / JOURNAL_ALIGN; i++)
        if (c->folded_rows[i])
            c->tree_rows[i] = c->folded_rows[i];
    free(c->folded_rows);
}

static void add_plain_records(const struct conversion *c)
{
    const struct journal_peer *peer;
    for (uint32_t at = 0; (peer = journal_next(c->journal, &at, RECORD_PEER));)
        if (peer->messages) /* all may have been cancelled */
            table_append(&c->profile->peers,
                         &(struct peer_row){c->rank, peer->rank, count_of(peer->messages),
                                            count_of(peer->bytes)});
    const struct journal_communicator *comm;
    for (uint32_t at = 0; (comm = journal_next(c->journal, &at, RECORD_COMMUNICATOR));)
        table_append(&c->profile->communicators,
                     &(struct communicator_row){c->rank, count_of(comm->id), comm->name, comm->size,
                                                comm->rank, count_of(comm->collectives),
                                                comm->freed != 0});
    const struct journal_metadata *entry;
    for (uint32_t at = 0; (entry = journal_next(c->journal, &at, RECORD_METADATA));)
        table_append(&c->profile->metadata,
                     &(struct metadata_row){c->rank, entry->key, entry->values[entry->current]});
}

static bool stepped_aside_from_gpu(const struct journal_header *header)
{
    return header->gaps[GAP_GPU_OFF] ||
           (header->gaps[GAP_VARIABLE_TAKEN] &&
            strcmp(header->gap_examples[GAP_VARIABLE_TAKEN], ENV_NVTX_INJECTION) != 0);
}

struct process_times journal_add_tables(const struct journal_copy *journal,
                                        int64_t end_monotonic_ns, int64_t rank,
                                        struct profile *profile, struct tree_index *tree,
                                        int64_t *tree_rows)
{
    const struct journal_header *header = journal->header;
    double lived_s = fmax((double)end_monotonic_ns - (double)header->start_monotonic_ns, 0) / 1e9;
    double end_ticks = (double)header->start_ticks + lived_s * journal->ticks_per_s;
    struct conversion c = {
        .journal = journal,
        .profile = profile,
        .tree = tree,
        .rank = rank,

        .end = header->pause < 0 ? -(double)header->pause : end_ticks - (double)header->pause,
        .reuses = reuses_read(journal),
        .tree_rows = tree_rows,
        .thread_mpi_s = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *c.thread_mpi_s),
    };

    const void *record;
    for (uint32_t at = 0; (record = journal_next(journal, &at, RECORD_NODE));)
        add_node(&c, record, at);
    for (uint32_t at = 0; (record = journal_next(journal, &at, RECORD_THREAD));)
        add_thread(&c, record, at);
    const struct journal_gpu_totals *totals;
    for (uint32_t at = 0; (totals = journal_next(journal, &at, RECORD_GPU_TOTALS));)
        if (totals->count)
            add_gpu_totals(&c, totals, at);
    if (c.reuses.of_nodes)
        redirect_reused_nodes(&c);
    gpu_add_devices_and_durations(journal, tree_rows, rank, profile);
    loops_add_rows(journal, tree_rows, rank, profile);
    c.times.teams = teams_add_rows(journal, c.end, tree_rows, profile);
    add_plain_records(&c);
    gaps_add_warnings(journal, rank, profile);

    c.times.paused_s = seconds(&c, end_ticks - c.end);
    c.times.uses_mpi |= header->mpi_begin != 0;
    if (c.times.gpu_call_s == 0 && stepped_aside_from_gpu(header))
        c.times.gpu_call_s = c.times.gpu_wait_s = NAN;
    if (header->mpi_begin)
        c.times.window_s = seconds(&c, (header->mpi_end ? (double)header->mpi_end : c.end) -
                                           (double)header->mpi_begin);
    c.times.mpi_s = fmin(c.times.mpi_s, c.times.window_s);
    /* Non-blocking PMIx calls overlap. */
    c.times.init_pmix_s = fmin(c.times.init_pmix_s, c.times.init_s);

    reuses_destroy(&c.reuses);
    free(c.thread_mpi_s);
    return c.times;
}

void journal_finish_tables(struct profile *profile)
{
    struct tree_row *rows = profile->tree.rows;
    for (size_t i = profile->tree.count; i--;) { /* children before their parents */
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
