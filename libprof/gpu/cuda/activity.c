#include "gpu/cuda/activity.h"

#include "gpu/cuda/buffers.h"
#include "gpu/cuda/devices.h"
#include "gpu/cuda/launches.h"
#include "gpu/cuda/library.h"
#include "gpu/cuda/module.h"
#include "journal/ticks.h"

#include <errno.h>
#include <time.h>

/* The records of CUDA 12.0. Later ones only add to their ends, which the tests check against each
 * release's headers. Their sizes differ, so only the loaded library can step through a buffer. */
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_record;
typedef CUpti_ActivityMemset4 memset_record;

/* Plain KERNEL would run kernels one at a time. */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET};

static bool is_forcing, was_cut_short, is_forbidden;

static const char *direction_of(uint8_t copy_kind)
{
    switch (copy_kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return GPU_HOST_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return GPU_DEVICE_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
        return GPU_DEVICE_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return GPU_HOST_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return GPU_PEER_TO_PEER;
    default:
        return GPU_OTHER_COPY;
    }
}

/* What every kind of record has, each at offsets of its own. */
struct common {
    uint64_t start, end;
    uint32_t device, stream, id;
};

#define COMMON_OF(record)                                                       \
    (struct common)                                                             \
    {                                                                           \
        (record)->start, (record)->end, (record)->deviceId, (record)->streamId, \
            (record)->correlationId                                             \
    }

static void book(struct common common, enum journal_gpu_kind kind, const char *name, uint64_t bytes)
{
    gpu_origin origin = launch_claim(common.id);
    if (!common.end && __atomic_load_n(&is_forcing, __ATOMIC_RELAXED)) {
        host->count_gap(GAP_GPU_UNFINISHED, 1, NULL);
        return;
    }
    host->record(&(struct gpu_operation){
        .origin = origin,
        .name = host->name(kind, name),
        .device = devices_find(common.device),
        .stream = common.stream,
        .begin_ns = (int64_t)common.start,
        .end_ns = (int64_t)common.end,
        .bytes = bytes,
    });
}

static void read_record(const CUpti_Activity *record)
{
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        const kernel_record *kernel = (const void *)record;
        book(COMMON_OF(kernel), GPU_KERNEL, kernel->name, 0);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        const copy_record *copy = (const void *)record;
        book(COMMON_OF(copy), GPU_COPY, direction_of(copy->copyKind), copy->bytes);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        const peer_record *copy = (const void *)record;
        book(COMMON_OF(copy), GPU_COPY, GPU_PEER_TO_PEER, copy->bytes);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        const memset_record *fill = (const void *)record;
        book(COMMON_OF(fill), GPU_MEMSET, GPU_MEMSET_NAME, fill->bytes);
    }
}

static void read_buffer(uint8_t *records, size_t filled)
{
    CUpti_Activity *record = NULL;
    CUptiResult result;
    while ((result = cupti.ActivityGetNextRecord(records, filled, &record)) == CUPTI_SUCCESS)
        read_record(record);
    if (result == CUPTI_ERROR_MAX_LIMIT_REACHED)
        return;
    /* A forced buffer may end at a record that is still being written. */
    if (__atomic_load_n(&is_forcing, __ATOMIC_RELAXED))
        __atomic_store_n(&was_cut_short, true, __ATOMIC_RELAXED);
    else
        host->count_gap(GAP_GPU_DROPPED, 1, "CUDA: a buffer could not be read to its end");
}

static void count_drops(void)
{
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS && dropped) {
        host->count_gap(GAP_GPU_DROPPED, (int64_t)dropped, NULL);
        launches_excuse(dropped);
    }
}

static void CUPTIAPI on_buffer_wanted(uint8_t **records, size_t *size, size_t *most_records)
{
    int saved_errno = errno;
    *size = *most_records = 0;
    *records = module_is_recording() ? buffer_lend(size, library_takes_refusals) : NULL;
    if (!*records && !library_takes_refusals)
        *records = buffer_to_waste(size);
    errno = saved_errno;
}

static void CUPTIAPI on_buffer_filled(CUcontext context, uint32_t stream, uint8_t *records,
                                      size_t size, size_t filled)
{
    (void)context, (void)stream, (void)size;
    if (!module_is_recording())
        return;
    int saved_errno = errno;
    if (buffer_is_waste(records))
        host->count_gap(GAP_GPU_DROPPED, 1, "CUDA: there was no memory for a buffer");
    else if (records && filled)
        read_buffer(records, filled);
    count_drops();
    buffer_take_back(records);
    errno = saved_errno;
}

/* A clock cannot be unregistered, so once we have stopped this is CUPTI's default again. */
static clockid_t stamp_clock = CLOCK_MONOTONIC;

static uint64_t CUPTIAPI read_clock(void)
{
    return (uint64_t)clock_ns(__atomic_load_n(&stamp_clock, __ATOMIC_RELAXED));
}

static bool enable_kinds(void)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (!library_check("cuptiActivityEnable", cupti.ActivityEnable(kinds[i]))) {
            while (i--)
                cupti.ActivityDisable(kinds[i]);
            return false;
        }
    }
    return true;
}

bool activity_start(void)
{
    if (library_check("setting the clock", cupti.ActivityRegisterTimestampCallback(read_clock)) &&
        library_check("offering buffers",
                      cupti.ActivityRegisterCallbacks(on_buffer_wanted, on_buffer_filled)) &&
        enable_kinds())
        return true;
    activity_restore_clock();
    return false;
}

void activity_stop(void)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        cupti.ActivityDisable(kinds[i]);
}

void activity_restore_clock(void)
{
    __atomic_store_n(&stamp_clock, CLOCK_REALTIME, __ATOMIC_RELAXED);
}

/* With nothing to fetch, CUPTI is left alone: the driver may be starting or shutting down. */
static bool flush(uint32_t flag)
{
    if (!module_is_recording() || __atomic_load_n(&is_forbidden, __ATOMIC_RELAXED) ||
        (buffers_first_unread() > buffers_last_lent() && !launches_are_awaited()))
        return false;
    bool worked = cupti.ActivityFlushAll(flag) == CUPTI_SUCCESS;
    count_drops();
    return worked;
}

void activity_flush(void)
{
    flush(0);
}

void activity_drain(void)
{
    if (flush(0))
        launches_write_off(buffers_first_unread());
    if (buffers_are_overdrawn()) {
        activity_finish();
        __atomic_store_n(&is_forcing, false, __ATOMIC_RELAXED);
    }
    buffers_adapt();
}

void activity_finish(void)
{
    /* First without force, so that a record with no times is told from one that is running. */
    flush(0);
    __atomic_store_n(&was_cut_short, false, __ATOMIC_RELAXED);
    __atomic_store_n(&is_forcing, true, __ATOMIC_RELAXED);
    if (flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) &&
        !__atomic_load_n(&was_cut_short, __ATOMIC_RELAXED))
        launches_write_off(buffers_first_unread());
}

void activity_forbid_flushes(void)
{
    __atomic_store_n(&is_forbidden, true, __ATOMIC_RELAXED);
}
