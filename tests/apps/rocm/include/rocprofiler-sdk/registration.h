/* How a tool joins rocprofiler-sdk 1.0. See rocprofiler.h. */
#ifndef STAND_IN_REGISTRATION_H
#define STAND_IN_REGISTRATION_H

#include <rocprofiler-sdk/rocprofiler.h>

typedef struct {
    size_t size;
    const char *name;
    const uint32_t handle;
} rocprofiler_client_id_t;

typedef void (*rocprofiler_client_finalize_t)(rocprofiler_client_id_t client);

typedef struct {
    size_t size;
    int (*initialize)(rocprofiler_client_finalize_t finalize_early, void *data);
    void (*finalize)(void *data);
    void *tool_data;
} rocprofiler_tool_configure_result_t;

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version,
                                                           const char *version_text,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t *client);

typedef __typeof__(rocprofiler_configure) *rocprofiler_configure_func_t;

rocprofiler_status_t rocprofiler_force_configure(rocprofiler_configure_func_t configure);
rocprofiler_status_t rocprofiler_is_initialized(int *stage);

#endif
