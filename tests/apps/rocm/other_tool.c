/* Somebody else's tool, as rocprofv3 is: counts kernels, and prints the count and its own place
 * among the tools. With OTHER_TOOL_FORCES, it starts the SDK as soon as it is loaded. */
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>
#include <stdio.h>
#include <stdlib.h>

static rocprofiler_buffer_id_t buffer;
static size_t kernels;
static uint32_t place;

static void on_records(rocprofiler_context_id_t context, rocprofiler_buffer_id_t from,
                       rocprofiler_record_header_t **headers, size_t count, void *data,
                       uint64_t dropped)
{
    (void)context, (void)from, (void)headers, (void)data, (void)dropped;
    kernels += count;
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *data)
{
    (void)finalize_early, (void)data;
    rocprofiler_context_id_t context = {0};
    return rocprofiler_create_context(&context) ||
           rocprofiler_create_buffer(context, 4096, 4096, ROCPROFILER_BUFFER_POLICY_LOSSLESS,
                                     on_records, NULL, &buffer) ||
           rocprofiler_configure_buffer_tracing_service(
               context, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, NULL, 0, buffer) ||
           rocprofiler_start_context(context);
}

static void finalize(void *data)
{
    (void)data;
    rocprofiler_flush_buffer(buffer);
    printf("tool %u saw %zu kernels\n", place, kernels);
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version,
                                                           const char *version_text,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t *client)
{
    (void)version, (void)version_text, (void)client;
    static rocprofiler_tool_configure_result_t tool = {sizeof tool, initialize, finalize, NULL};
    place = priority;
    return &tool;
}

__attribute__((constructor)) static void force(void)
{
    if (getenv("OTHER_TOOL_FORCES"))
        rocprofiler_force_configure(rocprofiler_configure);
}
