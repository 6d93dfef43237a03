#include "gpu/rocm/tool.h"

#include "gpu/drain.h"
#include "gpu/rocm/names.h"
#include "gpu/rocm/opencl.h"
#include "journal/ticks.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 256 << 10, /* about 1,400 kernels; the GPU's completions wait while it is read */
    WATERMARK_BYTES = BUFFER_BYTES / 8 * 7,
    COPY_STREAM = 0, /* copies pass through no queue, and queues are numbered from 1 */
    CLOCK_NOISE_NS = 1000,
    GRACE_NS = 1000000000, /* for work that is running at exit */
    PAUSE_US = 2000,
};

/* The origin of work that is not ours to record. */
#define LEFT_OUT UINT64_MAX

static const struct gpu_host *host;
static rocprofiler_context_id_t own_context;
static rocprofiler_buffer_id_t buffer;
static int64_t outstanding; /* operations with no record yet, those that are left out too */
static const char *trouble = "rocprofiler-sdk started without jobprof";

/* The launching thread's side. */

static __thread unsigned hip_depth;

static void on_hip_call(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *call,
                        void *unused)
{
    (void)unused;
    if (record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER) {
        const struct hip_function *function = names_function(record.operation);
        call->value = function ? host->call_begin(function->name, function->blocks) : 0;
        hip_depth++;
    } else if (record.phase == ROCPROFILER_CALLBACK_PHASE_EXIT) {
        hip_depth--;
        host->call_end((uint32_t)call->value);
    }
}

static void on_code_object(rocprofiler_callback_tracing_record_t record,
                           rocprofiler_user_data_t *data, void *unused)
{
    (void)data;
    (void)unused;
    if (record.phase != ROCPROFILER_CALLBACK_PHASE_LOAD)
        return;
    if (record.operation == ROCPROFILER_CODE_OBJECT_LOAD) {
        opencl_look();
        if (!opencl_has_the_rest()) /* or each would be listed twice, and once as idle */
            names_add_devices();
    }
    if (record.operation != ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER)
        return;
    const rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t *symbol =
        record.payload;
    if (symbol->kernel_name)
        names_add_kernel(symbol->kernel_id, symbol->kernel_name);
}

/* The SDK asks once for each kernel and copy, and puts the answer in its record. */
static int on_launch(rocprofiler_thread_id_t thread, rocprofiler_context_id_t context,
                     rocprofiler_external_correlation_id_request_kind_t kind,
                     rocprofiler_tracing_operation_t operation, uint64_t internal_id,
                     rocprofiler_user_data_t *origin, void *unused)
{
    (void)thread;
    (void)context;
    (void)internal_id;
    (void)unused;
    __atomic_add_fetch(&outstanding, 1, __ATOMIC_RELAXED);
    bool stays_on_host = kind == ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY &&
                         operation == ROCPROFILER_MEMORY_COPY_HOST_TO_HOST;
    if (stays_on_host || (!hip_depth && opencl_has_the_rest())) {
        origin->value = LEFT_OUT;
        return 0;
    }
    origin->value = host->launch();
    host->count_gap(GAP_GPU_UNFINISHED, 1, NULL);
    return 0;
}

/* The side of the SDK's own thread, which delivers one buffer at a time. */

/* The SDK's clock runs ahead of ours by the time that the node has been suspended. The answer
 * changes only when that has, so the noise of reading two clocks shifts no operation. */
static int64_t boottime_lead_ns(void)
{
    static int64_t lead;
    int64_t least = INT64_MIN, most = INT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        int64_t before = clock_ns(CLOCK_MONOTONIC), boottime = clock_seen_ns(CLOCK_BOOTTIME);
        int64_t after = clock_ns(CLOCK_MONOTONIC);
        least = boottime - after > least ? boottime - after : least;
        most = boottime - before < most ? boottime - before : most;
    }
    if (lead < least - CLOCK_NOISE_NS || lead > most + CLOCK_NOISE_NS)
        lead = least + (most - least) / 2;
    return lead;
}

static void book(struct gpu_operation *operation, uint64_t start, uint64_t end, int64_t lead)
{
    if (start && end) {
        operation->begin_ns = (int64_t)(start - (uint64_t)lead);
        operation->end_ns = (int64_t)(end - (uint64_t)lead);
    }
    host->record(operation);
    if (operation->origin)
        host->count_gap(GAP_GPU_UNFINISHED, -1, NULL);
}

static void book_kernel(const rocprofiler_buffer_tracing_kernel_dispatch_record_t *record,
                        int64_t lead)
{
    if (record->correlation_id.external.value == LEFT_OUT)
        return;
    struct gpu_operation kernel = {
        .origin = record->correlation_id.external.value,
        .name = names_kernel(record->dispatch_info.kernel_id),
        .device = names_device(record->dispatch_info.agent_id),
        .stream = record->dispatch_info.queue_id.handle + 1,
    };
    book(&kernel, record->start_timestamp, record->end_timestamp, lead);
}

static const char *name_of_copy(const rocprofiler_buffer_tracing_memory_copy_record_t *record)
{
    switch (record->operation) {
    case ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE:
        return GPU_HOST_TO_DEVICE;
    case ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST:
        return GPU_DEVICE_TO_HOST;
    case ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE:
        return record->src_agent_id.handle == record->dst_agent_id.handle ? GPU_DEVICE_TO_DEVICE
                                                                          : GPU_PEER_TO_PEER;
    default:
        return GPU_OTHER_COPY;
    }
}

static void book_copy(const rocprofiler_buffer_tracing_memory_copy_record_t *record, int64_t lead)
{
    if (record->correlation_id.external.value == LEFT_OUT)
        return;
    gpu_device source = names_device(record->src_agent_id);
    struct gpu_operation copy = {
        .origin = record->correlation_id.external.value,
        .name = host->name(GPU_COPY, name_of_copy(record)),
        .device = source ? source : names_device(record->dst_agent_id),
        .stream = COPY_STREAM,
        .bytes = record->bytes,
    };
    book(&copy, record->start_timestamp, record->end_timestamp, lead);
}

/* The SDK's count runs from the buffer's creation. */
static void count_drops(uint64_t total)
{
    static uint64_t counted;
    if (total <= counted)
        return;
    host->count_gap(GAP_GPU_DROPPED, (int64_t)(total - counted), NULL);
    host->count_gap(GAP_GPU_UNFINISHED, -(int64_t)(total - counted), NULL);
    __atomic_sub_fetch(&outstanding, (int64_t)(total - counted), __ATOMIC_RELAXED);
    counted = total;
}

static void on_records(rocprofiler_context_id_t context, rocprofiler_buffer_id_t from,
                       rocprofiler_record_header_t **headers, size_t count, void *unused,
                       uint64_t dropped)
{
    (void)context;
    (void)from;
    (void)unused;
    int64_t lead = boottime_lead_ns();
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_record_header_t *header = headers[i];
        if (!header || !header->payload || header->category != ROCPROFILER_BUFFER_CATEGORY_TRACING)
            continue;
        if (header->kind == ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH)
            book_kernel(header->payload, lead);
        else if (header->kind == ROCPROFILER_BUFFER_TRACING_MEMORY_COPY)
            book_copy(header->payload, lead);
        __atomic_sub_fetch(&outstanding, 1, __ATOMIC_RELAXED);
    }
    count_drops(dropped);
}

/* Starting and finishing. */

static void flush(void)
{
    sdk.flush_buffer(buffer);
}

/* Each call returns 0 for success. The buffer is lossless because the other kind has only one half
 * to write to, and SDKs before 1.0 throw an exception on turning to the other. */
static bool start_services(void)
{
    rocprofiler_context_id_t context = {0};
    rocprofiler_external_correlation_id_request_kind_t launches[] = {
        ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH,
        ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY,
    };
    return !sdk.create_context(&context) &&
           !sdk.create_buffer(context, BUFFER_BYTES, WATERMARK_BYTES,
                              ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_records, NULL, &buffer) &&
           !sdk.configure_callback_tracing_service(
               context, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, NULL, 0, on_code_object, NULL) &&
           !sdk.configure_callback_tracing_service(
               context, ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API, NULL, 0, on_hip_call, NULL) &&
           !sdk.configure_external_correlation_id_request_service(
               context, launches, sizeof launches / sizeof *launches, on_launch, NULL) &&
           !sdk.configure_buffer_tracing_service(
               context, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, NULL, 0, buffer) &&
           !sdk.configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_MEMORY_COPY,
                                                 NULL, 0, buffer) &&
           !sdk.start_context(own_context = context);
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *unused)
{
    (void)finalize_early;
    (void)unused;
    names_start(host);

    /* The SDK starts its thread with the first buffer, and that must not take the job's signals. */
    sigset_t all, own;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    bool is_started = start_services();
    pthread_sigmask(SIG_SETMASK, &own, NULL);

    if (is_started)
        drain_start(host, flush);
    __atomic_store_n(&trouble, is_started ? NULL : "rocprofiler-sdk refused a tracing service",
                     __ATOMIC_RELEASE);
    return is_started ? 0 : -1;
}

static bool is_idle(void)
{
    return __atomic_load_n(&outstanding, __ATOMIC_RELAXED) <= 0;
}

static void await_work(void)
{
    sdk.stop_context(own_context);
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;
    for (flush(); !is_idle() && clock_ns(CLOCK_MONOTONIC) < deadline; flush())
        usleep(PAUSE_US);
    host->settle();
}

bool tool_wind_down(void)
{
    return tool_trouble() || (drain_stop(await_work) && is_idle());
}

/* The SDK calls it at exit, after waiting for the GPU, and then destroys what a flush needs. */
static void finalize(void *unused)
{
    (void)unused;
    if (drain_stop(NULL)) {
        flush();
        host->settle();
    }
}

rocprofiler_tool_configure_result_t *tool_describe(const struct gpu_host *connected)
{
    static rocprofiler_tool_configure_result_t tool = {
        .size = sizeof tool, .initialize = initialize, .finalize = finalize};
    host = connected;
    return &tool;
}

const char *tool_trouble(void)
{
    return __atomic_load_n(&trouble, __ATOMIC_ACQUIRE);
}
