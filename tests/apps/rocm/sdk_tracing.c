/* A stand-in for rocprofiler-sdk, second half: contexts, services and buffers. It aborts on what
 * would kill a program under the real one. STAND_IN_REFUSES makes buffer tracing fail. */
#include "stand_in.h"

#include <pthread.h>
#include <rocprofiler-sdk/rocprofiler.h>
#include <string.h>
#include <unistd.h>

#if ROCPROFILER_VERSION_MAJOR == 0 && ROCPROFILER_VERSION_MINOR < 5
#define LIST_OF(type) type * /* NOLINT(bugprone-macro-parentheses) */
#else
#define LIST_OF(type) const type *
#endif

enum {
    MOST_CONTEXTS = 4,
    FIRST_AGENT = 7000, /* the real handles are random */
};

union record {
    rocprofiler_buffer_tracing_kernel_dispatch_record_t kernel;
    rocprofiler_buffer_tracing_memory_copy_record_t copy;
};

struct records {
    union record *items;
    size_t count;
};

/* Each has one buffer, with the same handle. */
static struct context {
    bool is_started;
    rocprofiler_callback_tracing_cb_t on_call, on_code;
    rocprofiler_external_correlation_id_request_cb_t on_request;
    rocprofiler_buffer_tracing_cb_t on_records;
    unsigned requested, buffered; /* a bit for each kind */
    struct records running, finished;
    size_t watermark;
    uint64_t dropped;
} contexts[MOST_CONTEXTS + 1];

static uint64_t context_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_gpus, is_shut_down, has_endless_work;
static int to_lose;

static const char *const functions[] = {
    "hipCtxSynchronize", "hipDeviceSynchronize",  "hipDrvMemcpy3D",     "hipFree",
    "hipFreeAsync",      "hipGraphAddMemcpyNode", "hipLaunchKernel",    "hipMalloc",
    "hipMemcpy",         "hipMemcpyAsync",        "hipStreamWaitEvent", "hipStreamSynchronize_spt",
};
#define FUNCTION_COUNT (sizeof functions / sizeof *functions)

/* Steps through the contexts that have been started, from `contexts` itself, which is none. */
static struct context *next(struct context *context)
{
    while (++context <= contexts + context_count)
        if (context->is_started)
            return context;
    return NULL;
}

static rocprofiler_status_t status_of(bool is_success)
{
    return is_success ? ROCPROFILER_STATUS_SUCCESS : ROCPROFILER_STATUS_ERROR;
}

static struct context *to_configure(rocprofiler_context_id_t context)
{
    fatal_if(sdk_stage != -1, "configured outside a tool's initialize");
    return &contexts[context.handle];
}

rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *context)
{
    if (context->handle != 0 || context_count == MOST_CONTEXTS)
        return ROCPROFILER_STATUS_ERROR;
    context->handle = ++context_count;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context)
{
    contexts[context.handle].is_started = true;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_create_buffer(rocprofiler_context_id_t context, size_t size,
                                               size_t watermark, rocprofiler_buffer_policy_t policy,
                                               rocprofiler_buffer_tracing_cb_t callback, void *data,
                                               rocprofiler_buffer_id_t *buffer)
{
    fatal_if(policy != ROCPROFILER_BUFFER_POLICY_LOSSLESS, "the second half has no room");
    to_configure(context)->on_records = callback;
    to_configure(context)->watermark = watermark;
    buffer->handle = context.handle;
    return status_of(watermark <= size && !data);
}

rocprofiler_status_t
rocprofiler_configure_buffer_tracing_service(rocprofiler_context_id_t context,
                                             rocprofiler_buffer_tracing_kind_t kind,
                                             LIST_OF(rocprofiler_tracing_operation_t) operations,
                                             size_t count, rocprofiler_buffer_id_t buffer)
{
    to_configure(context)->buffered |= 1U << kind;
    return status_of(!operations && !count && buffer.handle == context.handle &&
                     !getenv("STAND_IN_REFUSES"));
}

rocprofiler_status_t rocprofiler_configure_callback_tracing_service(
    rocprofiler_context_id_t context, rocprofiler_callback_tracing_kind_t kind,
    LIST_OF(rocprofiler_tracing_operation_t) operations, size_t count,
    rocprofiler_callback_tracing_cb_t callback, void *data)
{
    if (kind == ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API)
        to_configure(context)->on_call = callback;
    else if (kind == ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT)
        to_configure(context)->on_code = callback;
    else
        return ROCPROFILER_STATUS_ERROR;
    return status_of(!operations && !count && !data);
}

rocprofiler_status_t rocprofiler_configure_external_correlation_id_request_service(
    rocprofiler_context_id_t context,
    LIST_OF(rocprofiler_external_correlation_id_request_kind_t) kinds, size_t count,
    rocprofiler_external_correlation_id_request_cb_t callback, void *data)
{
    to_configure(context)->on_request = callback;
    for (size_t i = 0; i < count; i++)
        to_configure(context)->requested |= 1U << kinds[i];
    return status_of(!data);
}

rocprofiler_status_t
rocprofiler_query_callback_tracing_kind_operation_name(rocprofiler_callback_tracing_kind_t kind,
                                                       rocprofiler_tracing_operation_t operation,
                                                       const char **name, uint64_t *length)
{
    if (kind != ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API || (size_t)operation >= FUNCTION_COUNT)
        return ROCPROFILER_STATUS_ERROR;
    *name = functions[operation];
    *length = strlen(*name);
    return ROCPROFILER_STATUS_SUCCESS;
}

static rocprofiler_agent_id_t agent_of(int gpu)
{
    return (rocprofiler_agent_id_t){FIRST_AGENT + gpu};
}

rocprofiler_status_t
rocprofiler_query_available_agents(rocprofiler_agent_version_t version,
                                   rocprofiler_query_available_agents_cb_t callback,
                                   size_t agent_size, void *data)
{
    fatal_if(!has_gpus, "asked for agents on a node with no driver");
    if (version != ROCPROFILER_AGENT_INFO_VERSION_0 || agent_size > sizeof(rocprofiler_agent_v0_t))
        return ROCPROFILER_STATUS_ERROR;
    rocprofiler_agent_v0_t agents[1 + GPU_COUNT];
    const void *pointers[1 + GPU_COUNT];
    for (int gpu = HOST; gpu < GPU_COUNT; gpu++) {
        agents[gpu + 1] = (rocprofiler_agent_v0_t){
            .size = sizeof *agents,
            .id = agent_of(gpu),
            .type = gpu == HOST ? ROCPROFILER_AGENT_TYPE_CPU : ROCPROFILER_AGENT_TYPE_GPU,
            .domain = 1,
            .location_id = gpu == 0 ? 0xc100 : 0xd62a, /* the last two are partitions of one */
            .drm_render_minor = 128 + gpu,
            .name = "gfx942",
            .product_name = gpu == 0 ? "AMD Instinct MI300X" : "",
            .logical_node_id = gpu + 1,
            .logical_node_type_id = gpu == HOST ? 0 : gpu,
        };
        pointers[gpu + 1] = &agents[gpu + 1];
    }
    return callback(version, pointers, 1 + GPU_COUNT, data);
}

static void *call_back(void *argument)
{
    struct context *context = argument;
    size_t count = context->finished.count;
    rocprofiler_record_header_t *headers = calloc(count, sizeof *headers);
    void **pointers = calloc(count, sizeof *pointers);
    for (size_t i = 0; i < count; i++) {
        headers[i].category = ROCPROFILER_BUFFER_CATEGORY_TRACING;
        headers[i].kind = context->finished.items[i].kernel.kind;
        headers[i].payload = &context->finished.items[i];
        pointers[i] = &headers[i];
    }
    uint64_t handle = context - contexts;
    context->on_records((rocprofiler_context_id_t){handle}, (rocprofiler_buffer_id_t){handle},
                        (rocprofiler_record_header_t **)pointers, count, NULL, context->dropped);
    free(pointers);
    free(headers);
    return NULL;
}

/* Never on the thread that launched, and not at all for an empty buffer. The lock is held. */
static void deliver(struct context *context)
{
    pthread_t thread;
    if (context->finished.count && pthread_create(&thread, NULL, call_back, context) == 0)
        pthread_join(thread, NULL);
    context->finished.count = 0;
}

rocprofiler_status_t rocprofiler_flush_buffer(rocprofiler_buffer_id_t buffer)
{
    pthread_mutex_lock(&lock);
    fatal_if(is_shut_down, "flushed after the SDK had finished");
    deliver(&contexts[buffer.handle]);
    pthread_mutex_unlock(&lock);
    return ROCPROFILER_STATUS_SUCCESS;
}

static void append(struct records *records, const union record *record)
{
    if ((records->count & (records->count - 1)) == 0) {
        union record *grown = realloc(records->items, (2 * records->count + 1) * sizeof *record);
        fatal_if(!grown, "out of memory");
        records->items = grown;
    }
    records->items[records->count++] = *record;
}

static union record describe(const struct work *work)
{
    if (!work->is_copy)
        return (union record){
            .kernel = {
                .size = sizeof(rocprofiler_buffer_tracing_kernel_dispatch_record_t),
                .kind = ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH,
                .operation = ROCPROFILER_KERNEL_DISPATCH_COMPLETE,
                .start_timestamp = work->begin_ns,
                .end_timestamp = work->end_ns,
                .dispatch_info = {.agent_id = agent_of(work->to),
                                  .queue_id = {work->queue},
                                  .kernel_id = work->kernel},
            }};
    static const rocprofiler_memory_copy_operation_t directions[2][2] = {
        {ROCPROFILER_MEMORY_COPY_HOST_TO_HOST, ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE},
        {ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST, ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE}};
    return (union record){.copy = {
                              .size = sizeof(rocprofiler_buffer_tracing_memory_copy_record_t),
                              .kind = ROCPROFILER_BUFFER_TRACING_MEMORY_COPY,
                              .operation = directions[work->from != HOST][work->to != HOST],
                              .start_timestamp = work->begin_ns,
                              .end_timestamp = work->end_ns,
                              .src_agent_id = agent_of(work->from),
                              .dst_agent_id = agent_of(work->to),
                              .bytes = work->bytes,
                          }};
}

static void submit(const struct work *work)
{
    rocprofiler_external_correlation_id_request_kind_t kind =
        work->is_copy ? ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY
                      : ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH;
    for (struct context *context = contexts; (context = next(context));) {
        union record record = describe(work); /* both kinds begin alike */
        int operation =
            work->is_copy ? (int)record.copy.operation : (int)ROCPROFILER_KERNEL_DISPATCH_ENQUEUE;
        rocprofiler_user_data_t word;
        if (!(context->buffered >> record.kernel.kind & 1))
            continue;
        if (context->requested >> kind & 1 &&
            context->on_request(0, (rocprofiler_context_id_t){context - contexts}, kind, operation,
                                0, &word, NULL) == 0)
            record.kernel.correlation_id.external = word;
        pthread_mutex_lock(&lock);
        has_endless_work |= work->never_ends;
        if (!work->never_ends)
            append(&context->running, &record);
        pthread_mutex_unlock(&lock);
    }
}

/* The last to be submitted is the first to finish. */
static void wait_for_gpus(void)
{
    pthread_mutex_lock(&lock);
    for (struct context *context = contexts; (context = next(context));) {
        for (; to_lose && context->running.count; to_lose--, context->dropped++)
            context->running.count--;
        while (context->running.count) {
            append(&context->finished, &context->running.items[--context->running.count]);
            if (context->finished.count * sizeof(union record) >= context->watermark)
                deliver(context);
        }
    }
    pthread_mutex_unlock(&lock);
}

/* Work that has started is still reported. Here, this is the moment that it finishes. */
rocprofiler_status_t rocprofiler_stop_context(rocprofiler_context_id_t context)
{
    wait_for_gpus();
    contexts[context.handle].is_started = false;
    return ROCPROFILER_STATUS_SUCCESS;
}

void sdk_wait_at_exit(void)
{
    while (has_endless_work)
        pause();
    wait_for_gpus();
}

void sdk_shut_down(void)
{
    pthread_mutex_lock(&lock);
    is_shut_down = true;
    pthread_mutex_unlock(&lock);
}

static void call(const char *name, void (*body)(void *), void *argument)
{
    rocprofiler_callback_tracing_record_t record = {
        .kind = ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API,
        .phase = ROCPROFILER_CALLBACK_PHASE_ENTER};
    while ((size_t)record.operation < FUNCTION_COUNT &&
           strcmp(functions[record.operation], name) != 0)
        record.operation++;
    rocprofiler_user_data_t words[MOST_CONTEXTS + 1] = {0};
    for (struct context *context = contexts; (context = next(context));)
        if (context->on_call)
            context->on_call(record, &words[context - contexts], NULL);
    body(argument);
    record.phase = ROCPROFILER_CALLBACK_PHASE_EXIT;
    for (struct context *context = contexts; (context = next(context));)
        if (context->on_call)
            context->on_call(record, &words[context - contexts], NULL);
}

/* The name lasts only as long as the callback. The code object's own payload is of another type. */
static void code(uint64_t kernel, const char *symbol, bool is_loaded)
{
    char *name = strdup(symbol);
    rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t payload = {
        .size = sizeof payload, .kernel_id = kernel, .kernel_name = name};
    rocprofiler_callback_tracing_record_t record = {
        .kind = ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT,
        .phase = is_loaded ? ROCPROFILER_CALLBACK_PHASE_LOAD : ROCPROFILER_CALLBACK_PHASE_UNLOAD};
    for (struct context *context = contexts; (context = next(context));) {
        if (!context->on_code)
            continue;
        record.operation = ROCPROFILER_CODE_OBJECT_LOAD;
        record.payload = NULL;
        context->on_code(record, &(rocprofiler_user_data_t){0}, NULL);
        record.operation = ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER;
        record.payload = &payload;
        context->on_code(record, &(rocprofiler_user_data_t){0}, NULL);
    }
    explicit_bzero(name, strlen(name));
    free(name);
}

static void lose(int records)
{
    to_lose = records;
}

static void flush(void)
{
    for (struct context *context = contexts; (context = next(context));)
        rocprofiler_flush_buffer((rocprofiler_buffer_id_t){context - contexts});
}

static bool is_drained(void)
{
    size_t waiting = 0;
    pthread_mutex_lock(&lock);
    for (struct context *context = contexts; (context = next(context));)
        waiting += context->finished.count;
    pthread_mutex_unlock(&lock);
    return waiting == 0;
}

void sdk_fill_hip(struct hip_table *table)
{
    table->call = call;
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void give_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* No news of the parent's work reaches the child. */
static void give_lock_in_child(void)
{
    for (struct context *context = contexts; (context = next(context));)
        has_endless_work |= context->running.count;
    give_lock();
}

void sdk_fill_hsa(struct hsa_table *table)
{
    has_gpus = true;
    pthread_atfork(take_lock, give_lock, give_lock_in_child);
    *table = (struct hsa_table){code, submit, wait_for_gpus, lose, flush, is_drained};
}
