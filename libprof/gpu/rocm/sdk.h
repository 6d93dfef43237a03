/* rocprofiler-sdk, found at run time. The module does not link it, because it must be the one that
 * belongs to the program's ROCm, and that may have none. */
#ifndef GPU_ROCM_SDK_H
#define GPU_ROCM_SDK_H

#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#define SDK_FUNCTIONS(FUNCTION)                                 \
    FUNCTION(configure_buffer_tracing_service)                  \
    FUNCTION(configure_callback_tracing_service)                \
    FUNCTION(configure_external_correlation_id_request_service) \
    FUNCTION(create_buffer)                                     \
    FUNCTION(create_context)                                    \
    FUNCTION(flush_buffer)                                      \
    FUNCTION(force_configure)                                   \
    FUNCTION(get_version)                                       \
    FUNCTION(is_initialized)                                    \
    FUNCTION(query_available_agents)                            \
    FUNCTION(query_callback_tracing_kind_operation_name)        \
    FUNCTION(start_context)                                     \
    FUNCTION(stop_context)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` names a member */
#define SDK_MEMBER(name) __typeof__(rocprofiler_##name) *name;
extern struct sdk {
    SDK_FUNCTIONS(SDK_MEMBER)
} sdk;

/* Fills `sdk` from the SDK that the process has, or else from the one beside the library that holds
 * the address `neighbour`. Returns NULL, or why there is none that this build can use. */
const char *sdk_load(const void *neighbour);

/* Returns the definition of `name` in the process's global scope, or NULL. */
void *global_symbol(const char *name);

/* Puts the loaded library that holds `address` in that scope. Returns 0 or -1. */
int make_global(const void *address);

#endif
