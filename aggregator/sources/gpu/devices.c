#include "sources/gpu/devices.h"

#include "analysis/efficiency.h"
#include "analysis/rank_figures.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ALLOTTED = 1024 /* more is no count of one node's GPUs */
};

/* One rank's view of one device. */
struct sighting {
    const struct rank_row *rank;
    const struct device_row *row;
};

bool counts_for_gpu(const struct rank_row *rank, bool any_uses_mpi)
{
    return (rank->uses_mpi || !any_uses_mpi) && !isnan(rank->gpu_call_s) &&
           isfinite(rank->window_s) && rank->window_s > 0;
}

static int compare_sightings(const void *first, const void *second)
{
    const struct sighting *a = first, *b = second;
    int order = strverscmp(a->rank->node, b->rank->node);
    order = order ? order : strcmp(a->row->id, b->row->id);
    order = order ? order : COMPARE(a->rank, b->rank);
    return order ? order : COMPARE(a->row, b->row);
}

static int compare_on_node(const void *first, const void *second)
{
    const struct device_row *a = ((const struct gpu_device *)first)->row;
    const struct device_row *b = ((const struct gpu_device *)second)->row;
    int order = strcmp(a->backend, b->backend);
    order = order ? order : COMPARE(a->device, b->device);
    order = order ? order : COMPARE(a->rank, b->rank);
    return order ? order : strcmp(a->id, b->id);
}

static void add_sighting(struct gpu_device *device, const struct sighting *sighting,
                         bool any_uses_mpi)
{
    const struct device_row *row = sighting->row;
    if (row->operations <= 0)
        return;
    if (!device->users.count)
        device->row = row;
    rank_set_add(&device->users, row->rank);
    device->operations = add_counts(device->operations, row->operations);
    device->busy_s += fmax(row->busy_s, 0);
    device->kernel_s += fmax(row->kernel_s, 0);
    if (counts_for_gpu(sighting->rank, any_uses_mpi)) {
        device->window_busy_s += fmax(row->window_busy_s, 0);
        device->window_kernel_s += fmax(row->window_kernel_s, 0);
    }
}

/* A killed rank had not yet taken off what its last operations overlapped. */
static void clamp_times(struct gpu_device *device, double run_s, double window_s)
{
    device->busy_s = fmin(device->busy_s, run_s);
    device->kernel_s = fmin(device->kernel_s, device->busy_s);
    device->window_busy_s = fmin(device->window_busy_s, fmin(device->busy_s, window_s));
    device->window_kernel_s =
        fmin(device->window_kernel_s, fmin(device->kernel_s, device->window_busy_s));
    device->busy_share = device->window_busy_s / window_s;
}

/* Takes the sorted sightings of one node. */
static void add_node(struct gpu_devices *devices, const struct sighting *sightings, size_t count,
                     bool any_uses_mpi)
{
    struct gpu_device *first = &devices->all[devices->count];
    struct gpu_node node = {.devices = first, .allotted = NOT_KNOWN};
    for (size_t i = 0; i < count; i++) {
        const struct device_row *row = sightings[i].row;
        if (!i || strcmp(row->id, sightings[i - 1].row->id) != 0)
            first[node.count++] = (struct gpu_device){sightings[i].rank->node, row};
        add_sighting(&first[node.count - 1], &sightings[i], any_uses_mpi);
        if (row->allotted > node.allotted && row->allotted <= MOST_ALLOTTED)
            node.allotted = row->allotted;
    }
    qsort(first, node.count, sizeof *first, compare_on_node);
    for (size_t i = 0; i < node.count; i++)
        node.used += first[i].users.count > 0;
    devices->count += node.count;
    devices->used += node.used;
    int64_t counted = node.allotted > node.used ? node.allotted : node.used;
    devices->idle_allotted += counted - node.used;
    devices->idle_others += (int64_t)node.count > counted ? (int64_t)node.count - counted : 0;
    devices->nodes[devices->node_count++] = node;
}

static double run_time_s(const struct table *ranks)
{
    double start = NAN, end = NAN;
    FOR_EACH_ROW (const struct rank_row, rank, ranks) {
        start = fmin(start, rank->start_unix_s);
        end = fmax(end, rank->end_unix_s);
    }
    return end >= start ? end - start : NAN;
}

void gpu_devices_create(const struct profile *step, struct gpu_devices *devices)
{
    size_t most = devices_table(step)->count, count = 0;
    *devices = (struct gpu_devices){.all = xcalloc(most, sizeof *devices->all),
                                    .nodes = xcalloc(most, sizeof *devices->nodes),
                                    .window_s = NAN};
    bool any_uses_mpi = any_rank_uses_mpi(&step->ranks);
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks)
        if (counts_for_gpu(rank, any_uses_mpi))
            devices->window_s = fmax(devices->window_s, rank->window_s);

    struct sighting *sightings = xcalloc(most, sizeof *sightings);
    FOR_EACH_ROW (const struct device_row, row, devices_table(step)) {
        sightings[count] = (struct sighting){step_find_rank(step, row->rank), row};
        count += sightings[count].rank != NULL;
    }
    qsort(sightings, count, sizeof *sightings, compare_sightings);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && strcmp(sightings[next].rank->node, sightings[first].rank->node) == 0)
            next++;
        add_node(devices, &sightings[first], next - first, any_uses_mpi);
    }
    free(sightings);

    double run_s = run_time_s(&step->ranks);
    for (size_t i = 0; i < devices->count; i++)
        clamp_times(&devices->all[i], run_s, devices->window_s);
}

void gpu_devices_destroy(void *summary)
{
    struct gpu_devices *devices = summary;
    for (size_t i = 0; i < devices->count; i++)
        free(devices->all[i].users.ranks);
    free(devices->all);
    free(devices->nodes);
}
