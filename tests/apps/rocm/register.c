/* A stand-in for rocprofiler-register: loads the SDK if a tool wants it, and aborts if it cannot.
 */
#include "stand_in.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

enum {
    SUCCESS,
    NO_TOOLS,
};

typedef int set_table_function(const char *, uint64_t, uint64_t, void **, uint64_t);

const char *rocprofiler_register_error_string(int status)
{
    return status == SUCCESS ? "success" : "no tools";
}

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

static bool is_sdk_wanted(void)
{
    const char *forced = setting("ROCPROFILER_REGISTER_FORCE_LOAD");
    return dlsym(RTLD_DEFAULT, "rocprofiler_configure") ||
           (forced ? *forced != '0'
                   : setting("ROCP_TOOL_LIBRARIES") || setting("ROCPROFILER_REGISTER_LIBRARY"));
}

static set_table_function *find_sdk(void)
{
    void *entry = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
    if (entry)
        return entry;
    const char *name = setting("ROCPROFILER_REGISTER_LIBRARY");
    void *sdk = dlopen(name ? name : "librocprofiler-sdk.so", RTLD_LAZY | RTLD_GLOBAL);
    static const char somewhere;
    Dl_info self;
    if (!sdk && dladdr(&somewhere, &self)) {
        char beside[PATH_MAX];
        snprintf(beside, sizeof beside, "%.*s/librocprofiler-sdk.so",
                 (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
        sdk = dlopen(beside, RTLD_LAZY | RTLD_GLOBAL);
    }
    entry = sdk ? dlsym(sdk, "rocprofiler_set_api_table") : NULL;
    fatal_if(!entry, "the SDK is wanted but absent");
    return entry;
}

int rocprofiler_register_library_api_table(const char *library, void *import, uint32_t version,
                                           void **tables, uint64_t count, uint64_t *id)
{
    static set_table_function *set_table;
    (void)import;
    *id = 0;
    const char *enabled = setting("ROCPROFILER_REGISTER_ENABLED");
    if (enabled && *enabled == '0')
        return NO_TOOLS;
    if (is_sdk_wanted())
        set_table = find_sdk();
    return set_table ? set_table(library, version, 0, tables, count) : NO_TOOLS;
}
