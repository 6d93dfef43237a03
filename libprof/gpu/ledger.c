#include "gpu/ledger.h"

#include "core/map.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A program that makes a stream for each launch must not fill the journal. */
    MOST_STREAMS = 256,
    HASH_SUFFIX_BYTES = sizeof "...0123456789abcdef" - 1,
};

/* Stands for the kernels whose names found no room. */
#define OTHER_KERNELS "(other kernels)"

static struct device *devices[MOST_GPU_DEVICES];
static uint32_t device_count;

static void *record_at(uint32_t offset)
{
    return (char *)process.journal.header + offset;
}

static bool has_room(uint32_t eighths)
{
    return __atomic_load_n(&process.journal.header->used, __ATOMIC_RELAXED) <
           options.journal_bytes / 8 * eighths;
}

static int32_t allotted_gpus(void)
{
    const char *count = getenv("SLURM_GPUS_ON_NODE");
    return count ? (int32_t)strtol(count, NULL, 10) : JOURNAL_UNKNOWN;
}

gpu_device ledger_add_device(const struct gpu_device_facts *facts)
{
    for (uint32_t i = 0; i < device_count; i++) {
        const struct journal_gpu_device *known = devices[i]->shared;
        if (known->index == facts->index && strcmp(known->backend, facts->backend) == 0)
            return i + 1;
    }
    struct device *device = device_count < MOST_GPU_DEVICES ? memory_get(sizeof *device) : NULL;
    struct journal_gpu_device *shared = device ? process_append(sizeof *shared) : NULL;
    if (!shared) {
        memory_release(device, sizeof *device);
        return 0;
    }
    process.journal.header->is_plain = false;
    shared->index = facts->index;
    shared->allotted = allotted_gpus();
    copy_text(shared->backend, sizeof shared->backend, facts->backend);
    copy_text(shared->id, sizeof shared->id, facts->id);
    copy_text(shared->model, sizeof shared->model, facts->model);
    journal_publish(&shared->record, RECORD_GPU_DEVICE);

    devices[device_count++] = device;
    device->shared = shared;
    device->all.file = hash_text(facts->id, strlen(facts->id), 0);
    device->kernels.file = device->all.file + 1;
    return device_count;
}

struct device *ledger_device(gpu_device handle)
{
    return handle && handle <= device_count ? devices[handle - 1] : NULL;
}

/* Templates make names that differ only after thousands of bytes, so a cut one ends in a hash. */
static void store_name(char *stored, const char *text, size_t length, uint64_t hash)
{
    if (length <= JOURNAL_NAME_MAX) {
        memcpy(stored, text, length + 1);
        return;
    }
    char *end = mempcpy(stored, text, JOURNAL_NAME_MAX - HASH_SUFFIX_BYTES);
    snprintf(end, HASH_SUFFIX_BYTES + 1, "...%016" PRIx64, hash);
}

gpu_name ledger_add_name(enum journal_gpu_kind kind, const char *text)
{
    static struct map names = MAP_OF(gpu_name);
    size_t length = strlen(text);
    uint64_t hash = hash_text(text, length, kind), key = hash;
    size_t compared =
        length <= JOURNAL_NAME_MAX ? length + 1 : JOURNAL_NAME_MAX - HASH_SUFFIX_BYTES;
    gpu_name *known;
    for (; (known = map_find(&names, key)); key++) {
        const struct journal_gpu_name *name = record_at(*known);
        if (name->kind == kind && strncmp((const char *)(name + 1), text, compared) == 0)
            return *known;
    }
    if (kind == GPU_KERNEL && !has_room(5) && strcmp(text, OTHER_KERNELS) != 0)
        return ledger_add_name(kind, OTHER_KERNELS);
    size_t size = sizeof(struct journal_gpu_name) + strnlen(text, JOURNAL_NAME_MAX) + 1;
    struct journal_gpu_name *name = has_room(7) ? process_append(size) : NULL;
    if (!name)
        return 0;
    name->kind = kind;
    store_name((char *)(name + 1), text, length, hash);
    journal_publish(&name->record, RECORD_GPU_NAME);
    if ((known = map_put(&names, key)))
        *known = process_offset_of(name);
    return process_offset_of(name);
}

static int64_t stream_or_rest(const struct gpu_operation *operation)
{
    static struct map streams = MAP_OF(char);
    uint64_t key = operation->stream * MOST_GPU_DEVICES + operation->device;
    bool is_known =
        map_find(&streams, key) || (streams.count < MOST_STREAMS && map_put(&streams, key));
    return is_known ? (int64_t)(operation->stream & INT64_MAX) : JOURNAL_UNKNOWN;
}

static struct journal_gpu_totals *find_totals(const struct journal_gpu_totals *wanted,
                                              uint32_t eighths)
{
    static struct map all = MAP_OF(struct journal_gpu_totals *);
    uint64_t key =
        hash_word(hash_word((uint64_t)wanted->name << 32 | wanted->region) ^
                  ((uint64_t)(wanted->device + wanted->frame) << 32) ^ (uint64_t)wanted->stream) |
        1;
    struct journal_gpu_totals **known;
    for (; (known = map_find(&all, key)); key += 2)
        if ((*known)->name == wanted->name && (*known)->region == wanted->region &&
            (*known)->frame == wanted->frame && (*known)->device == wanted->device &&
            (*known)->stream == wanted->stream)
            return *known;

    struct journal_gpu_totals *totals = has_room(eighths) ? process_append(sizeof *totals) : NULL;
    if (!totals)
        return NULL;
    totals->name = wanted->name;
    totals->device = wanted->device;
    totals->region = wanted->region;
    totals->frame = wanted->frame;
    totals->stream = wanted->stream;
    totals->shortest_ns = INT64_MAX;
    totals->least_bytes = UINT64_MAX;
    journal_publish(&totals->record, RECORD_GPU_TOTALS);
    if ((known = map_put(&all, key)))
        *known = totals;
    return totals;
}

struct journal_gpu_totals *ledger_totals(const struct gpu_operation *operation, uint32_t place)
{
    const struct journal_launch_site *site = record_at(place);
    bool has_site = place && site->record.type == RECORD_LAUNCH_SITE;
    struct journal_gpu_totals wanted = {
        .name = operation->name,
        .device = process_offset_of(ledger_device(operation->device)->shared),
        .region = has_site ? site->region : place,
        .frame = has_site ? site->frame : 0,
        .stream = stream_or_rest(operation),
    };
    /* Call paths must not take the room of regions. */
    struct journal_gpu_totals *totals = has_site ? find_totals(&wanted, 3) : NULL;
    wanted.frame = 0;
    if (!totals)
        totals = find_totals(&wanted, 6);
    if (totals)
        return totals;
    process_note_gap(GAP_JOURNAL_FULL, NULL);
    wanted.region = 0;
    wanted.stream = JOURNAL_UNKNOWN;
    return find_totals(&wanted, 7);
}
