/* The CSV tables that have rows for each rank. Each function gets one row of the step's file. */
#include "analysis/rank_figures.h"
#include "journal/layout.h"
#include "sources/gpu/tables.h"
#include "sources/series/tables.h"
#include "view/sheet.h"

#include <math.h>
#include <stdlib.h>

static struct csv *start_rank(struct sheet *sheet, const void *row)
{
    struct csv *csv = sheet_start_row(sheet);
    csv_count(csv, row_rank(row));
    return csv;
}

static void write_rank(struct sheet *sheet, const void *row)
{
    const struct rank_row *rank = row;
    struct csv *csv = start_rank(sheet, row);
    csv_text(csv, rank->node);
    csv_text(csv, rank->host);
    csv_count(csv, rank->pid);
    csv_text(csv, rank->cpus);
    csv_text(csv, rank->command);
    csv_text(csv, rank->mpi_library);
    csv_count(csv, rank->instrumented != 0);
    csv_count(csv, rank->uses_mpi != 0);
    csv_count(csv, rank->complete != 0);
    csv_text(csv, rank->ended);
    csv_count(csv, rank->exit_code);
    csv_count(csv, rank->signal ? rank->signal : NOT_KNOWN);
    const double times[] = {rank->start_unix_s, rank->end_unix_s,  rank->elapsed_s,
                            rank->paused_s,     rank->window_s,    rank->mpi_s,
                            rank->init_s,       rank->init_pmix_s, rank->finalize_s};
    for (size_t i = 0; i < LENGTH_OF(times); i++)
        csv_real(csv, times[i]);
    sheet_gpu_call_time(sheet, rank->gpu_call_s);
    sheet_gpu_call_time(sheet, rank->gpu_wait_s);
    csv_real(csv, rank->user_cpu_s);
    csv_real(csv, rank->system_cpu_s);
    csv_count(csv, rank->peak_memory_bytes);
    csv_count(csv, rank->read_bytes);
    csv_count(csv, rank->written_bytes);
    csv_end_row(csv);
}

/* Those that compute longest. */
static void write_top_ranks(struct sheet *sheet)
{
    const struct rank_row *ranks = sheet->a->step->ranks.rows;
    size_t count = sheet->a->step->ranks.count;
    double *compute_s = xcalloc(count, sizeof *compute_s);
    for (size_t i = 0; i < count; i++)
        compute_s[i] = ranks[i].window_s - fmax(ranks[i].mpi_s, 0);
    bool *is_shown = largest_values(compute_s, count, sheet->top);
    for (size_t i = 0; i < count; i++)
        if (is_shown[i])
            write_rank(sheet, &ranks[i]);
    free(is_shown);
    free(compute_s);
}

const struct csv_table csv_ranks = {
    "ranks",
    "rank,node,host,pid,cpus,command,mpi_library,instrumented,uses_mpi,complete,ended,exit_code,"
    "signal,start_unix_s,end_unix_s,elapsed_s,paused_s,window_s,mpi_s,init_s,init_pmix_s,"
    "finalize_s,gpu_call_s,gpu_wait_s,user_cpu_s,system_cpu_s,peak_memory_bytes,read_bytes,"
    "written_bytes",
    write_top_ranks,
    ROWS_OF(ranks, write_rank),
    .json_name = "per_rank",
};

static const struct tree_key *key_of(const struct sheet *sheet, const struct rank_tree_row *row)
{
    return table_row(&sheet->a->step->tree, (size_t)row->node);
}

#define OWN_TIMES_COLUMNS "calls,time_s,shortest_s,longest_s"

static void write_own_times(struct csv *csv, const struct rank_tree_row *own)
{
    csv_count(csv, own->totals.calls);
    csv_real(csv, own->time_s);
    csv_real(csv, own->totals.shortest_s);
    csv_real(csv, own->totals.longest_s);
}

/* A sum of nothing is zero only where its source was at work. */
static double if_measured(double sum_s, bool was_measured)
{
    return was_measured || sum_s > 0 ? sum_s : NAN;
}

static void write_rank_region(struct sheet *sheet, const void *row)
{
    const struct rank_tree_row *own = row;
    if (key_of(sheet, own)->kind != KIND_REGION || step_row_is_above(sheet->a->step, own->node))
        return;
    const struct rank_row *rank = step_find_rank(sheet->a->step, own->rank);
    struct csv *csv = start_rank(sheet, row);
    sheet_path(sheet, own->node);
    write_own_times(csv, own);
    csv_real(csv, own->self_s);
    csv_real(csv, if_measured(own->mpi_s, rank_measured_mpi(rank)));
    csv_real(csv, if_measured(own->gpu_s, rank_measured_gpu(sheet->a, rank)));
    csv_end_row(csv);
}

const struct csv_table csv_rank_regions = {
    "rank_regions", "rank,path," OWN_TIMES_COLUMNS ",self_s,mpi_s,gpu_s",
    ROWS_OF(rank_trees, write_rank_region), .needs = NEEDS_RANK_FIGURES};

static void write_rank_call(struct sheet *sheet, const void *row)
{
    const struct rank_tree_row *own = row;
    const struct tree_key *key = key_of(sheet, own);
    if (key->kind == KIND_REGION || step_row_is_above(sheet->a->step, own->node))
        return;
    struct csv *csv = start_rank(sheet, row);
    sheet_path(sheet, key->parent);
    csv_text(csv, kind_labels[key->kind]);
    csv_text(csv, sheet->names[own->node]);
    write_own_times(csv, own);
    sheet_bytes(sheet, key->kind, &own->totals);
    csv_end_row(csv);
}

const struct csv_table csv_rank_calls = {
    "rank_calls", "rank,region,kind,name," OWN_TIMES_COLUMNS "," BYTES_COLUMNS,
    ROWS_OF(rank_trees, write_rank_call), .needs = NEEDS_RANK_FIGURES};

static void write_rank_device(struct sheet *sheet, const void *row)
{
    const struct device_row *device = row;
    struct csv *csv = start_rank(sheet, row);
    csv_text(csv, device->backend);
    csv_count(csv, device->device);
    csv_text(csv, device->id);
    csv_count(csv, device->operations);
    csv_real(csv, device->busy_s);
    csv_real(csv, device->kernel_s);
    csv_end_row(csv);
}

const struct csv_table csv_rank_gpu_devices = {"rank_gpu_devices",
                                               "rank,backend,device,id,operations,busy_s,kernel_s",
                                               ROWS_OF(gpu_devices, write_rank_device)};

/* As words, since a script would take a negative number for an index from the end. */
static void write_peer_or_tag(struct csv *csv, int64_t number)
{
    if (number == JOURNAL_ANY || number == JOURNAL_OUTSIDE)
        csv_text(csv, number == JOURNAL_ANY ? "any" : "outside");
    else
        csv_count(csv, number);
}

static void write_peer(struct sheet *sheet, const void *row)
{
    const struct peer_row *peer = row;
    struct csv *csv = start_rank(sheet, row);
    write_peer_or_tag(csv, peer->peer);
    csv_count(csv, peer->messages);
    csv_count(csv, peer->bytes);
    csv_end_row(csv);
}

const struct csv_table csv_peers = {"peers", "rank,peer,messages,bytes",
                                    ROWS_OF(peers, write_peer)};

static void write_bins(struct sheet *sheet, const void *row)
{
    const struct timeline_row *timeline = row;
    for (int bin = 0; bin < TIMELINE_BINS && bin * timeline->bin_s < timeline->span_s; bin++) {
        struct csv *csv = start_rank(sheet, row);
        csv_real(csv, timeline->offset_s + bin * timeline->bin_s);
        csv_real(csv, timeline->offset_s + fmin((bin + 1) * timeline->bin_s, timeline->span_s));
        csv_real(csv, timeline->mpi_s[bin]);
        csv_end_row(csv);
    }
}

const struct csv_table csv_timeline = {"timeline", "rank,from_s,to_s,mpi_s",
                                       ROWS_OF(timeline, write_bins)};

static void write_series_bin(struct sheet *sheet, const void *row)
{
    const struct series_row *bin = row;
    struct csv *csv = start_rank(sheet, row);
    csv_real(csv, bin->from_s);
    csv_real(csv, bin->to_s);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        csv_real(csv, bin->values[metric]);
    csv_end_row(csv);
}

const struct csv_table csv_series = {
    "series",
    "rank,from_s,to_s,cpu_s,read_bytes,written_bytes,voluntary_switches,involuntary_switches,"
    "major_faults,node_energy_j,resident_bytes,virtual_bytes,gpu_memory_bytes,gpu_use,cpu_hz",
    ROWS_OF(series, write_series_bin)};

static void write_thread(struct sheet *sheet, const void *row)
{
    const struct thread_row *thread = row;
    struct csv *csv = start_rank(sheet, row);
    csv_count(csv, thread->pid);
    csv_count(csv, thread->tid);
    csv_real(csv, if_measured(thread->mpi_s, sheet->a->digest->measured_mpi));
    sheet_path(sheet, thread->inside);
    csv_real(csv, thread->inside == NOT_KNOWN ? NAN : thread->inside_s);
    write_peer_or_tag(csv, thread->peer);
    write_peer_or_tag(csv, thread->tag);
    csv_count(csv, thread->communicator);
    csv_end_row(csv);
}

const struct csv_table csv_threads = {"threads",
                                      "rank,pid,tid,mpi_s,inside,inside_s,peer,tag,communicator",
                                      ROWS_OF(threads, write_thread)};

static void write_communicator(struct sheet *sheet, const void *row)
{
    const struct communicator_row *communicator = row;
    struct csv *csv = start_rank(sheet, row);
    csv_count(csv, communicator->id);
    csv_text(csv, communicator->name);
    csv_count(csv, communicator->size);
    csv_count(csv, communicator->own_rank);
    csv_count(csv, communicator->collectives);
    csv_count(csv, communicator->freed != 0);
    csv_end_row(csv);
}

const struct csv_table csv_communicators = {"communicators",
                                            "rank,id,name,size,own_rank,collectives,freed",
                                            ROWS_OF(communicators, write_communicator)};
