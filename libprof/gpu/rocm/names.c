#include "gpu/rocm/names.h"

#include "core/map.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FUNCTIONS = 2048, /* ROCm 7 has about 500 */
};

/* A library brings thousands of kernels, so only those that run are given to the journal. */
struct kernel {
    const char *text;
    gpu_name name;
};

static const struct gpu_host *host;
static struct hip_function functions[MOST_FUNCTIONS];
static struct map devices = MAP_OF(gpu_device); /* keys are one more than the SDK's numbers */
static struct map kernels = MAP_OF(struct kernel);
static pthread_mutex_t kernels_lock = PTHREAD_MUTEX_INITIALIZER;

static bool begins_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Freeing memory synchronises the device first. A memset of device memory only starts the work. */
static bool blocks(const char *name)
{
    if (strstr(name, "Async"))
        return false;
    return strstr(name, "Synchronize") || begins_with(name, "hipMemcpy") ||
           begins_with(name, "hipDrvMemcpy") || begins_with(name, "hipFree") ||
           strcmp(name, "hipHostFree") == 0;
}

void names_start(const struct gpu_host *connected)
{
    host = connected;
    for (int operation = 0; operation < MOST_FUNCTIONS; operation++) {
        const char *name = NULL;
        uint64_t length;
        if (sdk.query_callback_tracing_kind_operation_name(
                ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API, operation, &name, &length) ==
                ROCPROFILER_STATUS_SUCCESS &&
            name)
            functions[operation] = (struct hip_function){name, blocks(name)};
    }
}

const struct hip_function *names_function(uint32_t operation)
{
    return operation < MOST_FUNCTIONS && functions[operation].name ? &functions[operation] : NULL;
}

static void add_device(const rocprofiler_agent_v0_t *agent)
{
    /* The partitions of one GPU can share a PCI address, but each has its own render node. */
    char id[64];
    snprintf(id, sizeof id, "%04x:%02x:%02x.%x/renderD%u", agent->domain,
             agent->location_id >> 8 & 0xff, agent->location_id >> 3 & 0x1f, agent->location_id & 7,
             agent->drm_render_minor);
    const char *model =
        agent->product_name && *agent->product_name ? agent->product_name : agent->name;
    gpu_device *device = map_put(&devices, agent->id.handle + 1);
    if (device)
        *device = host->device(&(struct gpu_device_facts){"rocm", agent->logical_node_type_id, id,
                                                          model ? model : ""});
}

static rocprofiler_status_t on_agents(rocprofiler_agent_version_t version, const void **agents,
                                      size_t count, void *unused)
{
    (void)unused;
    for (size_t i = 0; version == ROCPROFILER_AGENT_INFO_VERSION_0 && i < count; i++) {
        const rocprofiler_agent_v0_t *agent = agents[i];
        if (agent->type == ROCPROFILER_AGENT_TYPE_GPU)
            add_device(agent);
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

static void query_agents(void)
{
    /* The SDK refuses a size above its own, and the struct has grown within one version. */
    size_t needed = offsetof(rocprofiler_agent_v0_t, logical_node_type_id) + sizeof(int32_t);
    if (sdk.query_available_agents(ROCPROFILER_AGENT_INFO_VERSION_0, on_agents, needed, NULL) !=
        ROCPROFILER_STATUS_SUCCESS)
        host->count_gap(GAP_GPU_OFF, 1, "rocprofiler-sdk did not list the GPUs");
}

void names_add_devices(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, query_agents);
}

gpu_device names_device(rocprofiler_agent_id_t agent)
{
    names_add_devices();
    const gpu_device *device = map_find(&devices, agent.handle + 1);
    return device ? *device : 0;
}

/* LeakSanitizer does not look into maps, and fails the program for what only they point to. */
static const char *keep_text(const char *text, size_t length)
{
    static struct kept {
        struct kept *older;
        char text[];
    } *volatile newest;
    struct kept *kept = calloc(1, sizeof *kept + length + 1);
    if (!kept)
        return NULL;
    kept->older = newest;
    newest = kept;
    return memcpy(kept->text, text, length);
}

void names_add_kernel(uint64_t kernel, const char *symbol)
{
    /* The symbol is that of the kernel's descriptor. With the suffix it would not demangle. */
    size_t length = strlen(symbol), suffix = strlen(".kd");
    if (length > suffix && strcmp(symbol + length - suffix, ".kd") == 0)
        length -= suffix;

    pthread_mutex_lock(&kernels_lock);
    struct kernel *added = map_find(&kernels, kernel + 1) ? NULL : map_put(&kernels, kernel + 1);
    if (added)
        *added = (struct kernel){.text = keep_text(symbol, length)};
    pthread_mutex_unlock(&kernels_lock);
}

gpu_name names_kernel(uint64_t kernel)
{
    pthread_mutex_lock(&kernels_lock);
    struct kernel *known = map_find(&kernels, kernel + 1);
    if (known && known->text) {
        known->name = host->name(GPU_KERNEL, known->text);
        known->text = NULL;
    }
    gpu_name name = known ? known->name : host->name(GPU_KERNEL, NULL);
    pthread_mutex_unlock(&kernels_lock);
    return name;
}
