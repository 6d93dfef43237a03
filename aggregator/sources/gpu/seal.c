#include "sources/gpu/seal.h"

#include "sources/gpu/tables.h"
#include "util/alloc.h"
#include "gpu/records.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double seconds(int64_t ns)
{
    return ns > 0 ? (double)ns / 1e9 : 0;
}

int64_t gpu_add_totals(const struct journal_copy *journal, const struct journal_gpu_totals *totals,
                       int64_t region, struct profile *profile, struct tree_index *tree)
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

void gpu_add_devices_and_durations(const struct journal_copy *journal, const int64_t *tree_rows,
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
