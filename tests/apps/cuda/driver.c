/* Stands in for libcuda.so.1: loads the injection during cuInit, and has three devices. It aborts
 * on a call that a real driver might not survive. */
#include "stand_in.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

const struct stand_in *driver_cupti;
static bool is_ready;

CUresult cuInit(unsigned int Flags)
{
    (void)Flags;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *injection = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = injection ? dlsym(injection, "InitializeInjection") : NULL;
    for (int times = 0; initialize && times < 2; times++)
        if (initialize() != 1 || dlerror())
            abort();
    if (driver_cupti)
        driver_cupti->notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,
                             &(CUpti_ResourceData){0});
    is_ready = true;
    return CUDA_SUCCESS;
}

/* A tool's own calls are announced like any other. */
static CUresult answer(const char *name)
{
    if (!is_ready)
        abort();
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER};
    uint32_t id = driver_cupti->find_call(CUPTI_CB_DOMAIN_DRIVER_API, name, &data.functionName);
    driver_cupti->notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    data.callbackSite = CUPTI_API_EXIT;
    driver_cupti->notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    static long calls;
    const char *refusals = getenv("DRIVER_REFUSALS");
    return refusals && calls++ < strtol(refusals, NULL, 10) ? CUDA_ERROR_NOT_INITIALIZED
                                                            : CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 3;
    return answer("cuDeviceGetCount");
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal + 100;
    return answer("cuDeviceGet");
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    snprintf(name, (size_t)len, "Model %d", dev - 100);
    return answer("cuDeviceGetName");
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    for (int i = 0; i < 16; i++)
        uuid->bytes[i] = (char)(i * 16 + dev - 100);
    return answer("cuDeviceGetUuid");
}
