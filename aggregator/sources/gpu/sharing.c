#include "sources/gpu/sharing.h"

#include "sources/gpu/gaps.h"
#include "util/alloc.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_RUNS_SHOWN = 4
};

static bool is_idle_twin(const struct gpu_device *other, const struct gpu_device *device)
{
    return !other->users.count && strcmp(other->row->backend, device->row->backend) == 0 &&
           strcmp(other->row->model, device->row->model) == 0;
}

/* Where Slurm says how many devices the step has, any others in sight belong to somebody else. */
static bool could_be_relieved(const struct gpu_node *node, const struct gpu_device *device)
{
    if (device->users.count < 2)
        return false;
    if (node->allotted != NOT_KNOWN)
        return node->allotted > node->used;
    for (size_t i = 0; i < node->count; i++)
        if (is_idle_twin(&node->devices[i], device))
            return true;
    return false;
}

static char *idle_ones_text(const struct gpu_node *node, const struct gpu_device *device)
{
    if (node->allotted != NOT_KNOWN) {
        int64_t idle = node->allotted - node->used;
        return xformat("%" PRId64 " of the %" PRId64 " GPUs that Slurm allotted %s", idle,
                       node->allotted, idle == 1 ? "idles" : "idle");
    }
    /* Each rank numbers the devices that it sees, so only one rank's numbers tell them apart. */
    int64_t *numbers = xcalloc(node->count, sizeof *numbers);
    size_t count = 0, numbered = 0;
    for (size_t i = 0; i < node->count; i++) {
        const struct device_row *row = node->devices[i].row;
        if (!is_idle_twin(&node->devices[i], device))
            continue;
        count++;
        if (row->rank == device->row->rank && row->device >= 0)
            numbers[numbered++] = row->device;
    }
    char *ranges = text_ranges(numbers, numbered, MOST_RUNS_SHOWN);
    const char *verb = count == 1 ? "idles" : "idle";
    char *text = numbered == count ? xformat("device%s %s %s", plural((int64_t)count), ranges, verb)
                                   : xformat("%zu more of that model %s", count, verb);
    free(ranges);
    free(numbers);
    return text;
}

/* The faults of all nodes. The first stands for the others. */
struct crowding {
    const struct gpu_node *node;
    const struct gpu_device *device;
    size_t nodes, devices;
    struct rank_set ranks;
};

static struct crowding find_crowding(const struct gpu_devices *devices)
{
    struct crowding found = {0};
    size_t most = 0, count = 0;
    for (size_t i = 0; i < devices->count; i++)
        most += devices->all[i].users.count;
    int64_t *ranks = xcalloc(most, sizeof *ranks);
    for (size_t n = 0; n < devices->node_count; n++) {
        const struct gpu_node *node = &devices->nodes[n];
        size_t before = found.devices;
        for (size_t i = 0; i < node->count; i++) {
            const struct gpu_device *device = &node->devices[i];
            if (!could_be_relieved(node, device))
                continue;
            if (!found.devices++) {
                found.node = node;
                found.device = device;
            }
            memcpy(ranks + count, device->users.ranks, device->users.count * sizeof *ranks);
            count += device->users.count;
        }
        found.nodes += found.devices > before;
    }
    qsort(ranks, count, sizeof *ranks, compare_integers);
    for (size_t i = 0; i < count; i++)
        rank_set_add(&found.ranks, ranks[i]);
    free(ranks);
    return found;
}

char *gpu_sharing_warning(const struct gpu_devices *devices)
{
    struct crowding found = find_crowding(devices);
    if (!found.device)
        return NULL;
    const struct device_row *row = found.device->row;
    char *all = rank_set_text(&found.ranks), *first = rank_set_text(&found.device->users);
    char *idle = idle_ones_text(found.node, found.device);
    struct buffer text;
    FILE *out = buffer_open(&text);
    if (found.devices > 1)
        fprintf(out, "%s share GPUs while others idle, on %zu node%s; for example, ", all,
                found.nodes, plural((int64_t)found.nodes));
    fprintf(out,
            "%s share %s device %" PRId64 " (%s) on %s while %s; spread them with srun's "
            "--gpus-per-task or --gpu-bind, or choose the device by local rank",
            first, row->backend, row->device, row->model, found.device->node, idle);
    free(all);
    free(first);
    free(idle);
    free(found.ranks.ranks);
    return buffer_close(&text);
}

void *gpu_summarise_ranks(const struct profile *step, struct gaps *gaps)
{
    struct gpu_devices *devices = xcalloc(1, sizeof *devices);
    gpu_devices_create(step, devices);
    char *sharing = gpu_sharing_warning(devices);
    if (sharing)
        gaps_add(gaps, &gpu_gaps[GAP_GPU_SHARED], sharing);
    free(sharing);
    return devices;
}
