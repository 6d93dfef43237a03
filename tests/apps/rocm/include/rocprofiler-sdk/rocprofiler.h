/* The part of rocprofiler-sdk 1.0's interface that jobprof uses, for machines without ROCm. Values
 * and layouts are the SDK's; members that nothing here reads are left as `unused`. */
#ifndef STAND_IN_ROCPROFILER_H
#define STAND_IN_ROCPROFILER_H

#include <stddef.h>
#include <stdint.h>

#define ROCPROFILER_VERSION_MAJOR 1
#define ROCPROFILER_VERSION_MINOR 0

typedef enum {
    ROCPROFILER_STATUS_SUCCESS = 0,
    ROCPROFILER_STATUS_ERROR = 1,
} rocprofiler_status_t;

typedef uint64_t rocprofiler_thread_id_t;
typedef int32_t rocprofiler_tracing_operation_t;

typedef struct {
    uint64_t handle;
} rocprofiler_context_id_t, rocprofiler_buffer_id_t, rocprofiler_agent_id_t, rocprofiler_queue_id_t;

typedef union {
    uint64_t value;
    void *ptr;
} rocprofiler_user_data_t;

rocprofiler_status_t rocprofiler_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch);
rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *context);
rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context);
rocprofiler_status_t rocprofiler_stop_context(rocprofiler_context_id_t context);

/* Agents. */

typedef enum {
    ROCPROFILER_AGENT_TYPE_CPU = 1,
    ROCPROFILER_AGENT_TYPE_GPU = 2,
} rocprofiler_agent_type_t;

typedef enum {
    ROCPROFILER_AGENT_INFO_VERSION_0 = 1,
} rocprofiler_agent_version_t;

typedef struct {
    uint64_t size;
    rocprofiler_agent_id_t id;
    rocprofiler_agent_type_t type;
    uint32_t unused_a[22];
    uint32_t location_id, domain, drm_render_minor;
    uint64_t unused_b[16];
    const char *name, *vendor_name, *product_name, *model_name;
    uint32_t node_id;
    int32_t logical_node_id, logical_node_type_id;
    uint32_t unused_c[5];
} rocprofiler_agent_v0_t;

typedef rocprofiler_status_t (*rocprofiler_query_available_agents_cb_t)(
    rocprofiler_agent_version_t version, const void **agents, size_t count, void *data);

rocprofiler_status_t
rocprofiler_query_available_agents(rocprofiler_agent_version_t version,
                                   rocprofiler_query_available_agents_cb_t callback,
                                   size_t agent_size, void *data);

/* Callbacks. */

typedef enum {
    ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API = 5,
    ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT = 10,
} rocprofiler_callback_tracing_kind_t;

typedef enum {
    ROCPROFILER_CALLBACK_PHASE_ENTER = 1,
    ROCPROFILER_CALLBACK_PHASE_LOAD = 1,
    ROCPROFILER_CALLBACK_PHASE_EXIT = 2,
    ROCPROFILER_CALLBACK_PHASE_UNLOAD = 2,
} rocprofiler_callback_phase_t;

enum {
    ROCPROFILER_CODE_OBJECT_LOAD = 1,
    ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER = 2,
};

typedef struct {
    uint64_t unused[5];
    rocprofiler_callback_tracing_kind_t kind;
    rocprofiler_tracing_operation_t operation;
    rocprofiler_callback_phase_t phase;
    void *payload;
} rocprofiler_callback_tracing_record_t;

typedef struct {
    uint64_t size, kernel_id, code_object_id;
    const char *kernel_name;
    uint64_t unused[7];
} rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t;

typedef void (*rocprofiler_callback_tracing_cb_t)(rocprofiler_callback_tracing_record_t record,
                                                  rocprofiler_user_data_t *call_data, void *data);

rocprofiler_status_t rocprofiler_configure_callback_tracing_service(
    rocprofiler_context_id_t context, rocprofiler_callback_tracing_kind_t kind,
    const rocprofiler_tracing_operation_t *operations, size_t count,
    rocprofiler_callback_tracing_cb_t callback, void *data);

rocprofiler_status_t
rocprofiler_query_callback_tracing_kind_operation_name(rocprofiler_callback_tracing_kind_t kind,
                                                       rocprofiler_tracing_operation_t operation,
                                                       const char **name, uint64_t *length);

/* A tool's own word in each record. */

typedef enum {
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY = 10,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH = 11,
} rocprofiler_external_correlation_id_request_kind_t;

typedef int (*rocprofiler_external_correlation_id_request_cb_t)(
    rocprofiler_thread_id_t thread, rocprofiler_context_id_t context,
    rocprofiler_external_correlation_id_request_kind_t kind,
    rocprofiler_tracing_operation_t operation, uint64_t internal, rocprofiler_user_data_t *external,
    void *data);

rocprofiler_status_t rocprofiler_configure_external_correlation_id_request_service(
    rocprofiler_context_id_t context,
    const rocprofiler_external_correlation_id_request_kind_t *kinds, size_t count,
    rocprofiler_external_correlation_id_request_cb_t callback, void *data);

/* Buffers and their records. */

typedef enum {
    ROCPROFILER_BUFFER_TRACING_MEMORY_COPY = 10,
    ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH = 11,
} rocprofiler_buffer_tracing_kind_t;

typedef enum {
    ROCPROFILER_BUFFER_POLICY_LOSSLESS = 2,
} rocprofiler_buffer_policy_t;

typedef enum {
    ROCPROFILER_MEMORY_COPY_HOST_TO_HOST = 1,
    ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE = 2,
    ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST = 3,
    ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE = 4,
} rocprofiler_memory_copy_operation_t;

typedef enum {
    ROCPROFILER_KERNEL_DISPATCH_ENQUEUE = 1,
    ROCPROFILER_KERNEL_DISPATCH_COMPLETE = 2,
} rocprofiler_kernel_dispatch_operation_t;

enum {
    ROCPROFILER_BUFFER_CATEGORY_TRACING = 1,
};

typedef struct {
    uint32_t category, kind;
    void *payload;
} rocprofiler_record_header_t;

typedef struct {
    uint64_t internal;
    rocprofiler_user_data_t external;
} rocprofiler_async_correlation_id_t;

typedef struct {
    uint64_t size;
    rocprofiler_buffer_tracing_kind_t kind;
    rocprofiler_kernel_dispatch_operation_t operation;
    rocprofiler_async_correlation_id_t correlation_id;
    uint64_t thread_id, start_timestamp, end_timestamp;
    struct {
        uint64_t size;
        rocprofiler_agent_id_t agent_id;
        rocprofiler_queue_id_t queue_id;
        uint64_t kernel_id;
        uint64_t unused[12];
    } dispatch_info;
} rocprofiler_buffer_tracing_kernel_dispatch_record_t;

typedef struct {
    uint64_t size;
    rocprofiler_buffer_tracing_kind_t kind;
    rocprofiler_memory_copy_operation_t operation;
    rocprofiler_async_correlation_id_t correlation_id;
    uint64_t thread_id, start_timestamp, end_timestamp;
    rocprofiler_agent_id_t dst_agent_id, src_agent_id;
    uint64_t bytes;
    uint64_t unused[2];
} rocprofiler_buffer_tracing_memory_copy_record_t;

typedef void (*rocprofiler_buffer_tracing_cb_t)(rocprofiler_context_id_t context,
                                                rocprofiler_buffer_id_t buffer,
                                                rocprofiler_record_header_t **headers, size_t count,
                                                void *data, uint64_t dropped);

rocprofiler_status_t rocprofiler_create_buffer(rocprofiler_context_id_t context, size_t size,
                                               size_t watermark, rocprofiler_buffer_policy_t policy,
                                               rocprofiler_buffer_tracing_cb_t callback, void *data,
                                               rocprofiler_buffer_id_t *buffer);

rocprofiler_status_t rocprofiler_flush_buffer(rocprofiler_buffer_id_t buffer);

rocprofiler_status_t
rocprofiler_configure_buffer_tracing_service(rocprofiler_context_id_t context,
                                             rocprofiler_buffer_tracing_kind_t kind,
                                             const rocprofiler_tracing_operation_t *operations,
                                             size_t count, rocprofiler_buffer_id_t buffer);

#endif
