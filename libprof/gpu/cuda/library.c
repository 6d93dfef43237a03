#include "gpu/cuda/library.h"

#include "gpu/cuda/locate.h"
#include "gpu/cuda/module.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define ENV_CUPTI "JOBPROF_CUPTI"

/* Versions were counted up to 28, and spell the release since CUDA 13. Records carry no version,
 * and a later major release may lay them out anew. */
enum {
    FIRST_VERSION = 18, /* CUDA 12.1 says so, as does 11.8, whose records are the same */
    VERSION_12_9 = 27,
    FIRST_UNKNOWN_VERSION = 140000,
};

struct cupti cupti;
bool library_takes_refusals;

static void *open_library(void)
{
    const char *chosen = getenv(ENV_CUPTI);
    if (chosen && *chosen) {
        void *library = dlopen(chosen, RTLD_NOW | RTLD_LOCAL);
        if (!library)
            module_step_aside("CUDA: the library in " ENV_CUPTI " cannot be loaded");
        return library;
    }
    void *library = locate_cupti();
    if (!library)
        module_step_aside("CUDA: no libcupti for this driver; set " ENV_CUPTI);
    return library;
}

static bool find_functions(void *library)
{
#define ENTRY(name) {"cupti" #name, (void **)&cupti.name},
    const struct {
        const char *name;
        void **pointer;
    } functions[] = {CUPTI_FUNCTIONS(ENTRY)};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (!(*functions[i].pointer = dlsym(library, functions[i].name))) {
            module_step_aside("CUDA: libcupti lacks %s", functions[i].name);
            return false;
        }
    }
    return true;
}

/* The library is never closed, since it may have left exit handlers and hooks in the driver. */
bool library_load(void)
{
    void *library = open_library();
    if (!library || !find_functions(library))
        return false;
    uint32_t version = 0;
    if (!library_check("cuptiGetVersion", cupti.GetVersion(&version)))
        return false;
    library_takes_refusals = version >= VERSION_12_9;
    bool is_known = version >= FIRST_VERSION && version < FIRST_UNKNOWN_VERSION;
    if (!is_known)
        module_step_aside("CUDA: CUPTI version %u is not of CUDA 12 or 13", version);
    return is_known;
}

bool library_check(const char *what, CUptiResult result)
{
    static const char prefix[] = "CUPTI_ERROR_";
    const char *name = NULL;
    if (result == CUPTI_SUCCESS)
        return true;
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        module_step_aside("CUDA: another profiler or debugger holds CUPTI");
    else if (cupti.GetResultString(result, &name) == CUPTI_SUCCESS && name &&
             strncmp(name, prefix, sizeof prefix - 1) == 0)
        module_step_aside("CUDA: %s: %s", what, name + sizeof prefix - 1);
    else
        module_step_aside("CUDA: %s: error %d", what, (int)result);
    return false;
}
