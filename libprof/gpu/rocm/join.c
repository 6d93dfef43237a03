/* The module's entry points: decides whether, when and how to become a tool of rocprofiler-sdk.
 *
 * The SDK takes its tools once, as it starts. Alone, jobprof starts it when HIP or HSA does, so a
 * program that only links them never loads it. Another tool has it started by the first library
 * that registers, so jobprof must be visible by then. */
#include "core/loader/elf_object.h"
#include "gpu/drain.h"
#include "gpu/rocm/exit.h"
#include "gpu/rocm/registration.h"
#include "gpu/rocm/sdk.h"
#include "gpu/rocm/tool.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define EXPORTED __attribute__((visibility("default")))

/* Each makes rocprofiler-register load the SDK, and abort if it cannot. */
#define ENV_TOOLS "ROCP_TOOL_LIBRARIES"
#define ENV_FORCE_LOAD "ROCPROFILER_REGISTER_FORCE_LOAD"
#define ENV_SDK "ROCPROFILER_REGISTER_LIBRARY"

static const struct gpu_host *host; /* once nothing stands in the way */
static const char *obstacle;

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

static bool has_other_tools(void)
{
    return is_set(ENV_TOOLS) || global_symbol("rocprofiler_configure");
}

static bool others_want_sdk(void)
{
    return has_other_tools() || is_set(ENV_FORCE_LOAD) || is_set(ENV_SDK);
}

static bool is_switched_off(void)
{
    const char *enabled = getenv("ROCPROFILER_REGISTER_ENABLED");
    const char *disabled = getenv("HSA_TOOLS_DISABLE_REGISTER");
    return (enabled && *enabled && (strchr("0fFnN", *enabled) || !strcasecmp(enabled, "off"))) ||
           (disabled && strcmp(disabled, "1") == 0);
}

static int is_older_tool(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    struct elf_object object;
    return elf_open(&object, info) && elf_find(&object, "HSA_AMD_TOOL_PRIORITY");
}

static const char *find_obstacle(const struct registration *call)
{
    if (is_switched_off())
        return "the environment switches rocprofiler-register off";
    /* Once the SDK has its tables, HSA no longer loads tools of the older kind. */
    if (is_set("HSA_TOOLS_LIB") || dl_iterate_phdr(is_older_tool, NULL))
        return "roctracer or another HSA tool is in use";
    const char *trouble = sdk_load((const void *)call->original);
    if (trouble)
        return trouble;
    int stage = 0;
    sdk.is_initialized(&stage);
    if (stage != 0)
        return "another tool had already started rocprofiler-sdk";
    /* Another tool has its results written by those handlers, and so needs them to run. */
    if (!has_other_tools() && !exit_guard((const void *)sdk.get_version, tool_wind_down))
        return "rocprofiler-sdk's exit handlers cannot be guarded";
    /* rocprofiler-register looks there first, so its own search cannot fail. */
    return make_global((const void *)sdk.get_version) < 0 ? "rocprofiler-sdk cannot be shared"
                                                          : NULL;
}

static rocprofiler_tool_configure_result_t *configure(uint32_t version, const char *version_text,
                                                      uint32_t priority,
                                                      rocprofiler_client_id_t *client)
{
    (void)version;
    (void)version_text;
    (void)priority;
    if (!host) /* the SDK's search for other tools has come across the module */
        return NULL;
    client->name = "jobprof";
    return tool_describe(host);
}

EXPORTED rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version,
                                                                    const char *version_text,
                                                                    uint32_t priority,
                                                                    rocprofiler_client_id_t *client)
{
    return configure(version, version_text, priority, client);
}

/* Beside other tools, the module lets the SDK find it by its symbol. That keeps them first, where
 * rocprofv3 wants to be, but has the SDK read every loaded library from disk, which a forced start
 * avoids. Returns whether the start was forced. */
static bool join(const struct registration *call, bool is_alone)
{
    const struct gpu_host *connected = gpu_connect();
    const char *found = connected ? find_obstacle(call) : "the journal could not be created";
    __atomic_store_n(&obstacle, found, __ATOMIC_RELEASE);
    if (found)
        return false;
    host = connected;
    if (is_alone)
        sdk.force_configure(configure);
    else
        make_global(&host);
    return is_alone;
}

EXPORTED const char *jobprof_rocm_register(struct registration *call)
{
    /* No thread waits for the one that joins: it may hold the loader's lock, which that needs. */
    static bool has_tried;
    bool is_alone = !others_want_sdk();
    bool was_forced = (call->is_runtime || !is_alone) &&
                      !__atomic_test_and_set(&has_tried, __ATOMIC_RELAXED) && join(call, is_alone);
    dlerror();
    registration_make(call);
    exit_stop_guarding();
    if (was_forced) {
        /* The SDK has set these, and they would abort a child whose ROCm has no SDK.
         * rocprofiler-register remembers the SDK that it has found without them. */
        unsetenv(ENV_FORCE_LOAD);
        unsetenv(ENV_SDK);
    }

    const char *found = __atomic_load_n(&obstacle, __ATOMIC_ACQUIRE);
    if (found)
        return found;
    return call->status != 0 ? "rocprofiler-register kept a runtime from the SDK" : tool_trouble();
}
