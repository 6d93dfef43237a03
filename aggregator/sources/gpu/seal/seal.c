/* Adds the GPU records of a journal to the tables of its rank. */
#include "gpu/records.h"
#include "journal/environment.h"
#include "seal/journal/tables.h"
#include "seal/source.h"
#include "sources/gpu/seal/tracks.h"
#include "sources/gpu/tables.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool check_device(const struct journal_copy *journal, void *record)
{
    (void)journal;
    struct journal_gpu_device *device = record;
    TERMINATE(device->backend);
    TERMINATE(device->id);
    TERMINATE(device->model);
    return true;
}

static bool check_name(const struct journal_copy *journal, void *record)
{
    (void)journal;
    struct journal_gpu_name *name = record;
    return name->kind < GPU_KIND_COUNT && journal_terminate_name(name, sizeof *name);
}

static bool check_totals(const struct journal_copy *journal, void *record)
{
    const struct journal_gpu_totals *totals = record;
    const struct journal_node *region = journal_record_at(journal, totals->region, RECORD_NODE);
    return journal_record_at(journal, totals->name, RECORD_GPU_NAME) &&
           journal_record_at(journal, totals->device, RECORD_GPU_DEVICE) &&
           (!totals->region || (region && region->depth < MOST_TREE_DEPTH));
}

static const struct record_type records[] = {
    {RECORD_GPU_DEVICE, sizeof(struct journal_gpu_device), check_device},
    {RECORD_GPU_NAME, sizeof(struct journal_gpu_name), check_name},
    {RECORD_GPU_TOTALS, sizeof(struct journal_gpu_totals), check_totals},
    {0},
};

static double seconds(int64_t ns)
{
    return ns > 0 ? (double)ns / 1e9 : 0;
}

/* Books the totals below the tree's row `region`, and returns the row that they went to. */
static int64_t add_totals(const struct journal_copy *journal,
                          const struct journal_gpu_totals *totals, int64_t region,
                          struct profile *profile, struct tree_index *tree)
{
    static const enum tree_kind kinds[GPU_KIND_COUNT] = {
        [GPU_KERNEL] = KIND_KERNEL, [GPU_COPY] = KIND_COPY, [GPU_MEMSET] = KIND_MEMSET};
    const struct journal_gpu_name *name = journal_record_at(journal, totals->name, RECORD_GPU_NAME);
    const struct journal_gpu_device *device =
        journal_record_at(journal, totals->device, RECORD_GPU_DEVICE);
    double variance = totals->count > 1 ? totals->squares / (double)(totals->count - 1) : 0;
    struct stream_row stream = {
        .node = tree_index_row(
            tree, (struct tree_key){region, kinds[name->kind], (const char *)(name + 1)}),
        .backend = device->backend,
        .device = device->index,
        .stream = totals->stream,
        .calls = count_of(totals->count),
        .bytes = count_of(totals->bytes),
        .least_bytes = count_of(totals->least_bytes),
        .most_bytes = count_of(totals->most_bytes),
        .time_s = seconds(totals->ns),
        .shortest_s = seconds(totals->shortest_ns),
        .longest_s = seconds(totals->longest_ns),
        .stddev_s = variance > 0 && isfinite(variance) ? sqrt(variance) / 1e9 : 0,
    };
    table_append(streams_table(profile), &stream);

    struct tree_row *row = table_row(&profile->tree, (size_t)stream.node);
    tree_totals_add(&row->totals, &(struct tree_totals){.calls = stream.calls,
                                                        .shortest_s = stream.shortest_s,
                                                        .longest_s = stream.longest_s});
    row->time_s += stream.time_s;
    return stream.node;
}

static void add_to_tree(struct sealed_process *p)
{
    const struct journal_gpu_totals *totals;
    for (uint32_t at = 0; (totals = journal_next(p->journal, &at, RECORD_GPU_TOTALS));) {
        if (!totals->count)
            continue;
        const struct journal_reuse *reuse = reuses_find(&p->reuses, totals->region);
        int64_t region =
            sealed_make_row(p, reuses_node_of_record(&p->reuses, totals->region,
                                                     reuse && reuse->had_gpu_work ? 0 : at));
        p->tree_rows[at / JOURNAL_ALIGN] =
            add_totals(p->journal, totals, region, p->rank->profile, &p->rank->tree) + 1;
    }
}

static void add_durations(const struct journal_gpu_name *name, int64_t node, struct table *table)
{
    for (unsigned bucket = 0; bucket < JOURNAL_DURATION_BUCKETS; bucket++)
        if (name->durations[bucket])
            table_append(table, &(struct duration_row){node, journal_duration_from_ns(bucket),
                                                       count_of(name->durations[bucket])});
}

/* Several processes of a rank may use one device. */
static struct device_row *row_of_device(const struct journal_gpu_device *device, int64_t rank,
                                        struct table *devices)
{
    FOR_EACH_ROW (struct device_row, row, devices)
        if (strcmp(row->id, device->id) == 0 && strcmp(row->backend, device->backend) == 0)
            return row;
    return table_append(devices, &(struct device_row){rank, device->backend, device->index,
                                                      device->id, device->model, device->allotted});
}

static void add_device(const struct journal_gpu_device *device, enum journal_phase window,
                       struct device_row *row)
{
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        row->busy_s += seconds(device->busy_ns[phase]);
        row->kernel_s += seconds(device->kernel_ns[phase]);
    }
    row->window_busy_s += seconds(device->busy_ns[window]);
    row->window_kernel_s += seconds(device->kernel_ns[window]);
}

static void add_devices_and_durations(const struct journal_copy *journal, const int64_t *tree_rows,
                                      int64_t rank, struct profile *profile)
{
    /* For each name and device, at its place in the journal. */
    int64_t *operations = xcalloc(journal->size / JOURNAL_ALIGN, sizeof *operations);
    const struct journal_gpu_totals *totals;
    for (uint32_t at = 0; (totals = journal_next(journal, &at, RECORD_GPU_TOTALS));) {
        int64_t *of_name = &operations[totals->name / JOURNAL_ALIGN];
        int64_t *of_device = &operations[totals->device / JOURNAL_ALIGN];
        if (totals->count && !*of_name)
            add_durations(journal_record_at(journal, totals->name, RECORD_GPU_NAME),
                          tree_rows[at / JOURNAL_ALIGN] - 1, durations_table(profile));
        *of_name = add_counts(*of_name, count_of(totals->count));
        *of_device = add_counts(*of_device, count_of(totals->count));
    }
    const struct journal_gpu_device *device;
    for (uint32_t at = 0; (device = journal_next(journal, &at, RECORD_GPU_DEVICE));) {
        struct device_row *row = row_of_device(device, rank, devices_table(profile));
        row->operations = add_counts(row->operations, operations[at / JOURNAL_ALIGN]);
        add_device(device, journal_window_phase(journal->header), row);
    }
    free(operations);
}

static bool stepped_aside_from_gpu(const struct journal_header *header)
{
    return header->gaps[GAP_GPU_OFF] ||
           (header->gaps[GAP_VARIABLE_TAKEN] &&
            strcmp(header->gap_examples[GAP_VARIABLE_TAKEN], ENV_NVTX_INJECTION) != 0);
}

/* A process's time in GPU calls is that of its thread with the most, within the window. */
static void add_calls(const struct sealed_process *p, struct rank_row *rank)
{
    const struct journal_header *header = p->journal->header;
    enum journal_phase phase = journal_window_phase(header);
    double most_s = 0, wait_s = 0;
    const struct journal_thread *thread;
    for (uint32_t at = 0; (thread = journal_next(p->journal, &at, RECORD_THREAD));) {
        const struct journal_node *inside =
            journal_record_at(p->journal, sealed_open_node(p, thread), RECORD_NODE);
        unsigned open = inside && journal_phase(header) == phase ? inside->kind : NODE_ROOT;
        double open_s =
            open == NODE_GPU_CALL || open == NODE_GPU_WAIT ? sealed_open_s(p, inside) : 0;
        double call_s = sealed_seconds(p, (double)thread->gpu_call_ticks[phase]) + open_s;
        if (call_s <= most_s)
            continue;
        most_s = call_s;
        wait_s = sealed_seconds(p, (double)thread->gpu_wait_ticks[phase]) +
                 (open == NODE_GPU_WAIT ? open_s : 0);
    }
    if (most_s == 0 && stepped_aside_from_gpu(header))
        most_s = wait_s = NAN;
    rank->gpu_call_s += most_s;
    rank->gpu_wait_s += wait_s;
}

static void add_process(struct sealed_process *p)
{
    add_devices_and_durations(p->journal, p->tree_rows, p->rank->row.rank, p->rank->profile);
    add_calls(p, &p->rank->row);
}

static void finish_rank(struct sealed_rank *rank)
{
    if (!rank->row.instrumented || !(rank->input->features & FEATURE_GPU))
        rank->row.gpu_call_s = rank->row.gpu_wait_s = NAN;
}

const struct source_sealing gpu_sealing = {
    .records = records,
    .add_to_tree = add_to_tree,
    .add_process = add_process,
    .add_tracks = gpu_add_tracks,
    .finish_rank = finish_rank,
};
