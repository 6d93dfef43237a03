/* A stand-in for rocprofiler-sdk, first half: finds, starts and finishes tools, in the real order
 * and with the real side effects. STAND_IN_VERSION changes the version that it claims. */
#include "stand_in.h"

#include <dlfcn.h>
#include <link.h>
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>
#include <string.h>

enum {
    MOST_TOOLS = 4,
};

int sdk_stage;
static struct {
    rocprofiler_configure_func_t configure;
    rocprofiler_tool_configure_result_t *hooks;
} tools[MOST_TOOLS];
static uint32_t tool_count;

static void add_tool(rocprofiler_configure_func_t configure)
{
    for (uint32_t i = 0; i < tool_count; i++)
        if (tools[i].configure == configure)
            return;
    fatal_if(tool_count == MOST_TOOLS, "too many tools");
    if (configure)
        tools[tool_count++].configure = configure;
}

static void add_listed_tools(void)
{
    const char *listed = getenv("ROCP_TOOL_LIBRARIES");
    char *list = strdup(listed ? listed : ""), *rest = list;
    /* Of several, the last counts only if a colon follows it. */
    char *last = strrchr(list, ':');
    if (last)
        *last = '\0';
    for (char *path; (path = strsep(&rest, ":"));) {
        void *library = *path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : NULL;
        fatal_if(*path && !library, "a listed tool cannot be loaded");
        if (library)
            add_tool(dlsym(library, "rocprofiler_configure"));
    }
    free(list);
}

/* One tool that can be seen sets off a search of every library, whatever its scope. */
static void add_loaded_tools(void)
{
    void *visible = dlsym(RTLD_DEFAULT, "rocprofiler_configure");
    struct link_map *library = NULL;
    if (!visible || dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &library) != 0)
        return;
    add_tool(visible);
    while ((library = library->l_next)) {
        void *handle = dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (handle)
            add_tool(dlsym(handle, "rocprofiler_configure"));
    }
}

static void finish(void)
{
    static bool has_finished;
    if (has_finished)
        return;
    has_finished = true;
    sdk_wait_at_exit();
    for (uint32_t i = 0; i < tool_count; i++)
        if (tools[i].hooks)
            tools[i].hooks->finalize(tools[i].hooks->tool_data);
    sdk_shut_down();
    if (getenv("STAND_IN_TELLS"))
        puts("SDK finished");
}

static void start(void)
{
    sdk_stage = -1;
    Dl_info self; /* releases after 1.0 do this */
    if (dladdr(tools, &self))
        setenv("ROCPROFILER_REGISTER_LIBRARY", self.dli_fname, 0);
    atexit(finish);
    add_listed_tools();
    add_loaded_tools();
    for (uint32_t i = 0; i < tool_count; i++)
        tools[i].hooks = tools[i].configure(10000, "", i, &(rocprofiler_client_id_t){.handle = i});
    for (uint32_t i = 0; i < tool_count; i++)
        if (tools[i].hooks)
            tools[i].hooks->initialize(NULL, tools[i].hooks->tool_data);
    atexit(finish); /* the real one has two as well */
    sdk_stage = 1;
}

rocprofiler_status_t rocprofiler_force_configure(rocprofiler_configure_func_t configure)
{
    if (sdk_stage != 0)
        return ROCPROFILER_STATUS_ERROR;
    setenv("ROCPROFILER_REGISTER_FORCE_LOAD", "1", 1);
    add_tool(configure);
    start();
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_is_initialized(int *stage)
{
    *stage = sdk_stage;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch)
{
    char *claimed = getenv("STAND_IN_VERSION");
    *major = claimed ? strtoul(claimed, &claimed, 10) : ROCPROFILER_VERSION_MAJOR;
    *minor = claimed ? strtoul(claimed + 1, NULL, 10) : ROCPROFILER_VERSION_MINOR;
    *patch = 0;
    return ROCPROFILER_STATUS_SUCCESS;
}

int rocprofiler_set_api_table(const char *library, uint64_t version, uint64_t instance,
                              void **tables, uint64_t count)
{
    (void)instance;
    fatal_if(version != 60000 || count != 1, "a registration's arguments were changed");
    if (sdk_stage == 0)
        start();
    if (strcmp(library, "hip") == 0)
        sdk_fill_hip(tables[0]);
    else if (strcmp(library, "hsa") == 0)
        sdk_fill_hsa(tables[0]);
    return 0;
}
