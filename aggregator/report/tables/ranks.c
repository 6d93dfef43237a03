/* The views that have rows for each rank. They are read from the step's file as they are written.
 */
#include "analysis/rank_figures.h"
#include "analysis/time_split.h"
#include "journal/layout.h"
#include "report/tables/tables.h"
#include "view/time_split.h"

#include <stdlib.h>

static void rank_columns(struct listing *out, const void *item)
{
    const struct rank_row *rank = item;
    SHOW_NUMBER(out, "rank", rank->rank);
    SHOW_TEXT(out, "node", rank->node);
    SHOW_TEXT(out, "host", rank->host);
    SHOW_NUMBER(out, "pid", rank->pid);
    SHOW_TEXT(out, "cpus", rank->cpus);
    SHOW_TEXT(out, "command", rank->command);
    SHOW_TEXT(out, "mpi_library", rank->mpi_library);
    SHOW_FLAG(out, "instrumented", rank->instrumented);
    SHOW_FLAG(out, "uses_mpi", rank->uses_mpi);
    SHOW_FLAG(out, "complete", rank->complete);
    SHOW_TEXT(out, "ended", rank->ended);
    SHOW_NUMBER(out, "exit_code", rank->exit_code);
    SHOW_NUMBER(out, "signal", rank->signal ? rank->signal : NOT_KNOWN);
    SHOW_SECONDS(out, "start_unix_s", rank->start_unix_s);
    SHOW_SECONDS(out, "end_unix_s", rank->end_unix_s);
    SHOW_SECONDS(out, "elapsed_s", rank->elapsed_s);
    SHOW_SECONDS(out, "paused_s", rank->paused_s);
    SHOW_SECONDS(out, "window_s", rank->window_s);
    SHOW_SECONDS(out, "mpi_s", rank->mpi_s);
    SHOW_SECONDS(out, "init_s", rank->init_s);
    SHOW_SECONDS(out, "init_pmix_s", rank->init_pmix_s);
    SHOW_SECONDS(out, "finalize_s", rank->finalize_s);
    SHOW_SECONDS(out, "gpu_call_s", sheet_gpu_call_s(out->sheet, rank->gpu_call_s));
    SHOW_SECONDS(out, "gpu_wait_s", sheet_gpu_call_s(out->sheet, rank->gpu_wait_s));
    SHOW_SECONDS(out, "user_cpu_s", rank->user_cpu_s);
    SHOW_SECONDS(out, "system_cpu_s", rank->system_cpu_s);
    SHOW_BYTES(out, "peak_memory_bytes", rank->peak_memory_bytes);
    SHOW_BYTES(out, "read_bytes", rank->read_bytes);
    SHOW_BYTES(out, "written_bytes", rank->written_bytes);
    SOURCES_CALL(views, rank_columns, out, rank);
    struct time_split split = out->writer ? split_of_rank(rank) : split_unknown();
    split_columns(out, &split);
}

/* The top ranks are those that are longest outside MPI. */
static void add_ranks(struct listing *out)
{
    const struct table *table = &out->a->step->ranks;
    if (out->top == ALL_ROWS) {
        view_scan(out, table, 0, INT64_MAX, view_add);
        return;
    }
    const struct rank_row *ranks = table->rows;
    double *compute_s = xcalloc(table->count, sizeof *compute_s);
    for (size_t i = 0; i < table->count; i++)
        compute_s[i] = ranks[i].window_s - fmax(ranks[i].mpi_s, 0);
    bool *is_shown = largest_values(compute_s, table->count, out->top);
    for (size_t i = 0; i < table->count; i++)
        if (is_shown[i])
            view_add(out, &ranks[i]);
    free(is_shown);
    free(compute_s);
}

CORE_TABLE(ranks)

const struct view ranks_view = {"ranks",
                                rank_columns,
                                ranks_of,
                                add_ranks,
                                .only = IN_TABLE,
                                .needs = NEEDS_RANK_ROWS_FOR_TOP,
                                .alias = "per_rank"};

static const struct tree_key *key_of(const struct listing *out, const struct rank_tree_row *own)
{
    return table_row(&out->a->step->tree, (size_t)own->node);
}

static void own_times_columns(struct listing *out, const struct rank_tree_row *own)
{
    SHOW_COUNT(out, "calls", own->totals.calls);
    SHOW_SECONDS(out, "time_s", own->time_s);
    SHOW_SECONDS(out, "shortest_s", own->totals.shortest_s);
    SHOW_SECONDS(out, "longest_s", own->totals.longest_s);
}

/* A sum of nothing is zero only where its source was at work. */
static double if_measured(double sum_s, bool was_measured)
{
    return was_measured || sum_s > 0 ? sum_s : NAN;
}

static void rank_region_columns(struct listing *out, const void *item)
{
    const struct rank_tree_row *own = item;
    const struct rank_row *rank = VIEW_PART(out, step_find_rank(out->a->step, own->rank));
    SHOW_NUMBER(out, "rank", own->rank);
    SHOW_PATH(out, "path", own->node);
    own_times_columns(out, own);
    SHOW_SECONDS(out, "self_s", own->self_s);
    SHOW_SECONDS(out, "mpi_s", if_measured(own->mpi_s, rank_measured_mpi(rank)));
    SHOW_SECONDS(out, "gpu_s", if_measured(own->gpu_s, rank_measured_gpu(out->a, rank)));
}

static void add_if_region(struct listing *out, const void *parent)
{
    const struct rank_tree_row *own = parent;
    if (key_of(out, own)->kind == KIND_REGION && !step_row_is_above(out->a->step, own->node))
        view_add(out, own);
}

CORE_TABLE(rank_trees)

const struct view rank_regions_view = {"rank_regions",   rank_region_columns,
                                       rank_trees_of,    .rows_of = add_if_region,
                                       .only = IN_TABLE, .needs = NEEDS_RANK_ROWS};

static void rank_call_columns(struct listing *out, const void *item)
{
    const struct rank_tree_row *own = item;
    SHOW_NUMBER(out, "rank", own->rank);
    SHOW_PATH(out, "region", key_of(out, own)->parent);
    SHOW_TEXT(out, "kind", kind_labels[key_of(out, own)->kind]);
    SHOW_TEXT(out, "name", out->sheet->names[own->node]);
    own_times_columns(out, own);
    SHOW_ALL(out, bytes_columns, key_of(out, own)->kind == KIND_MPI ? &own->totals : NULL);
}

static void add_if_call(struct listing *out, const void *parent)
{
    const struct rank_tree_row *own = parent;
    if (key_of(out, own)->kind != KIND_REGION && !step_row_is_above(out->a->step, own->node))
        view_add(out, own);
}

const struct view rank_calls_view = {"rank_calls", rank_call_columns, rank_trees_of,
                                     .rows_of = add_if_call, .only = IN_TABLE};

static void peer_columns(struct listing *out, const void *item)
{
    const struct peer_row *peer = item;
    SHOW_NUMBER(out, "rank", peer->rank);
    SHOW_NUMBER(out, "peer", peer->peer, .if_unknown = "outside");
    SHOW_COUNT(out, "messages", peer->messages);
    SHOW_BYTES(out, "bytes", peer->bytes);
}

CORE_TABLE(peers)

const struct view peers_view = {"peers", peer_columns, peers_of, .only = IN_TABLE};

struct span {
    const struct timeline_row *row;
    int bin;
};

static void span_columns(struct listing *out, const void *item)
{
    const struct span *span = item;
    const struct timeline_row *row = VIEW_PART(out, span->row);
    SHOW_NUMBER(out, "rank", row->rank);
    SHOW_SECONDS(out, "from_s", row->offset_s + span->bin * row->bin_s);
    SHOW_SECONDS(out, "to_s", row->offset_s + fmin((span->bin + 1) * row->bin_s, row->span_s));
    SHOW_SECONDS(out, "mpi_s", row->mpi_s[span->bin]);
}

static void add_spans(struct listing *out, const void *parent)
{
    const struct timeline_row *row = parent;
    for (int bin = 0; bin < TIMELINE_BINS && bin * row->bin_s < row->span_s; bin++)
        view_add(out, &(struct span){row, bin});
}

CORE_TABLE(timeline)

const struct view timeline_view = {"timeline", span_columns, timeline_of, .rows_of = add_spans,
                                   .only = IN_TABLE};

/* As words, since a script would take a negative number for an index from the end. */
static const char *peer_or_tag(struct listing *out, int64_t number)
{
    if (number == JOURNAL_ANY || number == JOURNAL_OUTSIDE)
        return number == JOURNAL_ANY ? "any" : "outside";
    return number < 0 ? NULL : view_keep(out, xformat("%lld", (long long)number));
}

static void thread_columns(struct listing *out, const void *item)
{
    const struct thread_row *thread = item;
    SHOW_NUMBER(out, "rank", thread->rank);
    SHOW_NUMBER(out, "pid", thread->pid);
    SHOW_NUMBER(out, "tid", thread->tid);
    SHOW_SECONDS(out, "mpi_s", if_measured(thread->mpi_s, out->a->digest->measured_mpi));
    SHOW_PATH(out, "inside", thread->inside);
    SHOW_SECONDS(out, "inside_s", thread->inside == NOT_KNOWN ? NAN : thread->inside_s);
    SHOW_TEXT(out, "peer", peer_or_tag(out, thread->peer));
    SHOW_TEXT(out, "tag", peer_or_tag(out, thread->tag));
    SHOW_NUMBER(out, "communicator", thread->communicator);
}

CORE_TABLE(threads)

const struct view threads_view = {"threads", thread_columns, threads_of, .only = IN_TABLE};

static void communicator_columns(struct listing *out, const void *item)
{
    const struct communicator_row *communicator = item;
    SHOW_NUMBER(out, "rank", communicator->rank);
    SHOW_NUMBER(out, "id", communicator->id);
    SHOW_TEXT(out, "name", communicator->name);
    SHOW_COUNT(out, "size", communicator->size);
    SHOW_NUMBER(out, "own_rank", communicator->own_rank);
    SHOW_COUNT(out, "collectives", communicator->collectives);
    SHOW_FLAG(out, "freed", communicator->freed);
}

CORE_TABLE(communicators)

const struct view communicators_view = {"communicators", communicator_columns, communicators_of,
                                        .only = IN_TABLE};
