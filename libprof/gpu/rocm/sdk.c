#include "gpu/rocm/sdk.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_OF(word) #word
#define TEXT(macro) TEXT_OF(macro)
#define SONAME "librocprofiler-sdk.so." TEXT(ROCPROFILER_VERSION_MAJOR)

/* What rocprofiler-register calls. It aborts if it wants the SDK and finds no such function. */
#define ENTRY_POINT "rocprofiler_set_api_table"

struct sdk sdk;

void *global_symbol(const char *name)
{
    /* RTLD_DEFAULT would search this module as well. */
    void *program = dlopen(NULL, RTLD_LAZY);
    return program ? dlsym(program, name) : NULL;
}

static void *reopen(const void *address, int scope)
{
    Dl_info library;
    return dladdr(address, &library) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | scope)
                                     : NULL;
}

int make_global(const void *address)
{
    return reopen(address, RTLD_GLOBAL) ? 0 : -1;
}

/* The loader's search path is left out. It may lead to another ROCm than the program's, as it does
 * for Python packages that bring their own runtime, and the SDK aborts on much that surprises it.
 */
static void *open_library(const void *neighbour)
{
    void *entry = global_symbol(ENTRY_POINT);
    if (entry)
        return reopen(entry, RTLD_LOCAL);
    const char *chosen = getenv("ROCPROFILER_REGISTER_LIBRARY");
    if (chosen && *chosen)
        return dlopen(chosen, RTLD_LAZY | RTLD_LOCAL);
    void *loaded = dlopen(SONAME, RTLD_LAZY | RTLD_NOLOAD);
    if (loaded)
        return loaded;

    Dl_info beside;
    const char *slash = dladdr(neighbour, &beside) ? strrchr(beside.dli_fname, '/') : NULL;
    if (!slash)
        return NULL;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/" SONAME, (int)(slash - beside.dli_fname), beside.dli_fname);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

/* Records change shape between major versions, and before 1.0 between minor ones too. */
static const char *check_version(void)
{
    static char complaint[64];
    uint32_t major = 0, minor = 0, patch = 0;
    sdk.get_version(&major, &minor, &patch);
    int64_t newer_by = (int64_t)minor - ROCPROFILER_VERSION_MINOR;
    if (major == ROCPROFILER_VERSION_MAJOR && (major ? newer_by >= 0 : newer_by == 0))
        return NULL;
    snprintf(complaint, sizeof complaint,
             "rocprofiler-sdk is %u.%u, but jobprof was built for %d.%d", major, minor,
             ROCPROFILER_VERSION_MAJOR, ROCPROFILER_VERSION_MINOR);
    return complaint;
}

const char *sdk_load(const void *neighbour)
{
    void *library = open_library(neighbour);
    if (!library)
        return "this ROCm has no usable " SONAME;

    bool is_whole = dlsym(library, ENTRY_POINT) != NULL;
#define LOOK_UP(name) is_whole &= (sdk.name = dlsym(library, "rocprofiler_" #name)) != NULL;
    SDK_FUNCTIONS(LOOK_UP)
    return is_whole ? check_version() : "rocprofiler-sdk lacks a function that jobprof needs";
}
