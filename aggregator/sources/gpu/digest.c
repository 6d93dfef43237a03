#include "sources/gpu/digest.h"

#include "analysis/efficiency.h"
#include "model/columns.h"
#include "model/warnings.h"
#include "sources/gpu/devices.h"
#include "util/alloc.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_RANGES = 13
};

/* clang-format off */
#define ROW struct gpu_digest
static const struct column digest_columns[] = {
    REAL(efficiency.load_balance), REAL(efficiency.communication), REAL(efficiency.orchestration),
    REAL(efficiency.parallel), REAL(efficiency.busy_share), REAL(efficiency.offload),
    REAL(efficiency.wait_share), INTEGER(used), INTEGER(idle_allotted), INTEGER(idle_others),
};
const struct schema gpu_digest_schema = SCHEMA_OF(ROW, digest_columns);
#undef ROW

#define ROW struct busy_device_row
static const struct column busy_device_columns[] = {
    TEXT(node), TEXT(backend), TEXT(model), INTEGER(device), TEXT(ranks), INTEGER(operations),
    SECONDS(kernel_s), SECONDS(busy_s), REAL(busy_share),
};
const struct schema busy_device_schema = SCHEMA_OF(ROW, busy_device_columns);
#undef ROW
/* clang-format on */

static const struct gpu_digest no_devices = {{NAN, NAN, NAN, NAN, NAN, NAN, NAN}};

const struct gpu_digest *gpu_digest(const struct profile *step)
{
    const struct table *table = source_tables(step, &gpu_source) + GPU_DIGEST_TABLE;
    return table->count ? table->rows : &no_devices;
}

void gpu_digest_set(struct profile *step, const struct gpu_digest *digest)
{
    struct table *table = source_tables(step, &gpu_source) + GPU_DIGEST_TABLE;
    table_clear(table);
    table_append(table, digest);
}

static void find_host_shares(const struct table *ranks, struct gpu_efficiency *result)
{
    bool any_uses_mpi = any_rank_uses_mpi(ranks);
    double outside_mpi_s = 0, calls_s = 0, waits_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, ranks) {
        if (!counts_for_gpu(rank, any_uses_mpi) || isnan(rank->mpi_s))
            continue;
        /* One thread can be in a GPU call while another is in MPI. */
        double own_s = fmax(rank->window_s - fmax(rank->mpi_s, 0), 0);
        double call_s = fmin(fmax(rank->gpu_call_s, 0), own_s);
        outside_mpi_s += own_s;
        calls_s += call_s;
        waits_s += fmin(fmax(rank->gpu_wait_s, 0), call_s);
    }
    result->offload = 1 - share_of(calls_s, outside_mpi_s);
    result->wait_share = share_of(waits_s, outside_mpi_s);
}

struct gpu_efficiency gpu_efficiency_of(const struct table *ranks,
                                        const struct gpu_devices *devices, bool has_calls)
{
    struct gpu_efficiency result = no_devices.efficiency;
    if (!devices->used || isnan(devices->window_s))
        return result;
    double all_kernel_s = 0, all_busy_s = 0, max_kernel_s = 0, max_busy_s = 0;
    for (size_t i = 0; i < devices->count; i++) {
        const struct gpu_device *device = &devices->all[i];
        all_kernel_s += device->window_kernel_s;
        all_busy_s += device->window_busy_s;
        max_kernel_s = fmax(max_kernel_s, device->window_kernel_s);
        max_busy_s = fmax(max_busy_s, device->window_busy_s);
    }
    double counted = (double)(devices->used + devices->idle_allotted);
    result.load_balance = share_of(all_kernel_s / counted, max_kernel_s);
    result.communication = share_of(max_kernel_s, max_busy_s);
    result.orchestration = share_of(max_busy_s, devices->window_s);
    result.parallel = share_of(all_kernel_s / counted, devices->window_s);
    result.busy_share = share_of(all_busy_s / counted, devices->window_s);
    if (has_calls)
        find_host_shares(ranks, &result);
    return result;
}

static void add_device(struct table *table, const struct gpu_device *device)
{
    char *ranks = text_ranges(device->users.ranks, device->users.count, LONGEST_RANGES);
    if (strlen(ranks) > LONGEST_RANGES) {
        free(ranks);
        ranks = xformat("%zu ranks", device->users.count);
    }
    table_append(table,
                 &(struct busy_device_row){device->node, device->row->backend, device->row->model,
                                           device->row->device, ranks, device->operations,
                                           device->kernel_s, device->busy_s, device->busy_share});
    free(ranks);
}

static int compare_by_busy_time(const void *first, const void *second)
{
    const struct gpu_device *a = *(const struct gpu_device *const *)first;
    const struct gpu_device *b = *(const struct gpu_device *const *)second;
    int order = COMPARE(b->busy_s, a->busy_s);
    return order ? order : COMPARE(a, b);
}

static void add_devices(struct table *table, const struct gpu_devices *devices)
{
    const struct gpu_device **used = xcalloc(devices->count, sizeof(struct gpu_device *));
    size_t count = 0, half = MOST_DIGEST_DEVICES / 2;
    for (size_t i = 0; i < devices->count; i++)
        if (devices->all[i].users.count)
            used[count++] = &devices->all[i];
    if (count > MOST_DIGEST_DEVICES)
        qsort(used, count, sizeof(struct gpu_device *), compare_by_busy_time);
    for (size_t i = 0; i < count; i++)
        if (i < half || i + half >= count)
            add_device(table, used[i]);
    free(used);
}

void gpu_fill_digest(struct profile *step, const struct rank_analysis *ranks)
{
    const struct gpu_devices *devices = gpu_devices_of(ranks);
    bool has_calls = step_has_kinds(step, KIND_GPU_CALL, KIND_GPU_WAIT);
    struct gpu_digest digest = {gpu_efficiency_of(&step->ranks, devices, has_calls), devices->used,
                                devices->idle_allotted, devices->idle_others};
    if (devices->count)
        gpu_digest_set(step, &digest);
    add_devices(busy_devices_table(step), devices);
}

bool step_lacks_gpu_work(const struct profile *step)
{
    bool lacks = false;
    FOR_EACH_ROW (const struct rank_row, rank, &step->ranks)
        lacks |= isnan(rank->gpu_call_s);
    FOR_EACH_ROW (const struct warning_row, warning, &step->warnings)
        lacks |= (gap_spoils(warning->code) & FEATURE_GPU) != 0;
    return lacks;
}
