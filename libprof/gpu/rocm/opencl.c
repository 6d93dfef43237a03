#include "gpu/rocm/opencl.h"

#include "journal/environment.h"

#include <link.h>
#include <string.h>

struct loaded {
    bool opencl, layer, openmp;
};

static bool has_the_rest;

static int note_library(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct loaded *loaded = data;
    loaded->opencl |= strstr(info->dlpi_name, "libamdocl64") != NULL;
    loaded->layer |= strstr(info->dlpi_name, OPENCL_MODULE) != NULL;
    loaded->openmp |= strstr(info->dlpi_name, "libomptarget") != NULL;
    return 0;
}

/* A record does not say who launched it. An MPI library's search for devices can load OpenCL into
 * any program, so OpenMP, where it is present, is the likelier source. */
void opencl_look(void)
{
    struct loaded loaded = {0};
    dl_iterate_phdr(note_library, &loaded);
    __atomic_store_n(&has_the_rest, loaded.opencl && loaded.layer && !loaded.openmp,
                     __ATOMIC_RELAXED);
}

bool opencl_has_the_rest(void)
{
    return __atomic_load_n(&has_the_rest, __ATOMIC_RELAXED);
}
