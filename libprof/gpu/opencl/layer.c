/* The entry points through which an OpenCL loader puts the layer in its chain. */
#include "gpu/opencl/layer.h"

#include "gpu/drain.h"

#include <dlfcn.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

const struct gpu_host *host;
cl_icd_dispatch next;

/* The loader goes past the entries that are NULL. */
static cl_icd_dispatch wrappers;

enum {
    ENTRIES = sizeof wrappers / sizeof(void *)
};

EXPORTED cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

/* A process can hold two loaders: hwloc loads the system's inside MPI_Init, and unloads it again,
 * while a Python wheel brings its own. Any loader can dispatch any object, so the first serves all
 * of them, and is kept loaded, with the layers that lie between. */
static void keep_loaded(void *const *functions, size_t count)
{
    const void *kept = NULL;
    for (size_t i = 0; i < count; i++) {
        Dl_info object;
        if (functions[i] && dladdr(functions[i], &object) && object.dli_fbase != kept) {
            dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
            kept = object.dli_fbase;
        }
    }
}

EXPORTED cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                            cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static bool is_started;
    if (!target_dispatch || !num_entries_ret || !layer_dispatch_ret)
        return CL_INVALID_VALUE;
    cl_uint entries = num_entries < ENTRIES ? num_entries : ENTRIES;
    if (!__atomic_test_and_set(&is_started, __ATOMIC_ACQ_REL) && (host = gpu_connect())) {
        memcpy(&next, target_dispatch, entries * sizeof(void *));
        keep_loaded((void *const *)target_dispatch, entries);
        calls_wrap(&wrappers);
        queues_wrap(&wrappers);
    }
    *num_entries_ret = entries;
    *layer_dispatch_ret = &wrappers;
    return CL_SUCCESS;
}
