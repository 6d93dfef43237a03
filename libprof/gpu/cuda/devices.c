#include "gpu/cuda/devices.h"

#include "gpu/cuda/module.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MOST_DEVICES = 64,
    TEXT_BYTES = 96,
};

static CUresult (*get_count)(int *count);
static CUresult (*get_device)(CUdevice *device, int ordinal);
static CUresult (*get_name)(char *name, int size, CUdevice device);
static CUresult (*get_uuid)(CUuuid *uuid, CUdevice device);

static bool may_name, are_named;
static gpu_device handles[MOST_DEVICES];

static gpu_device add(uint32_t ordinal, const char *id, const char *model)
{
    gpu_device handle = host->device(&(struct gpu_device_facts){"cuda", ordinal, id, model});
    __atomic_store_n(&handles[ordinal], handle, __ATOMIC_RELAXED);
    return handle;
}

/* As nvidia-smi prints it. */
static void format_uuid(const CUuuid *uuid, char text[TEXT_BYTES])
{
    text += sprintf(text, "GPU");
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text += sprintf(text, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
}

/* Ahead of naming: a thread that waits for that may be in a constructor, with the loader's lock. */
void devices_find_driver(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return;
    get_count = dlsym(driver, "cuDeviceGetCount");
    get_device = dlsym(driver, "cuDeviceGet");
    get_name = dlsym(driver, "cuDeviceGetName");
    get_uuid = dlsym(driver, "cuDeviceGetUuid_v2"); /* it tells a GPU's MIG instances apart */
}

static bool ask_driver(void)
{
    int count = 0;
    if (!get_count || !get_device || !get_name || !get_uuid || get_count(&count) != CUDA_SUCCESS)
        return false;
    for (int ordinal = 0; ordinal < count && ordinal < MOST_DEVICES; ordinal++) {
        CUdevice device;
        CUuuid uuid;
        char id[TEXT_BYTES], model[TEXT_BYTES] = "";
        if (get_device(&device, ordinal) == CUDA_SUCCESS &&
            get_uuid(&uuid, device) == CUDA_SUCCESS &&
            get_name(model, sizeof model - 1, device) == CUDA_SUCCESS) {
            format_uuid(&uuid, id);
            add(ordinal, id, model);
        }
    }
    return true;
}

void devices_allow_naming(void)
{
    if (!__atomic_load_n(&are_named, __ATOMIC_RELAXED))
        __atomic_store_n(&may_name, true, __ATOMIC_RELAXED);
}

void devices_name(void)
{
    /* Other threads wait, so that none of their work is booked to a device with no name. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!__atomic_load_n(&may_name, __ATOMIC_ACQUIRE))
        return;
    pthread_mutex_lock(&lock);
    if (!are_named && __atomic_load_n(&may_name, __ATOMIC_RELAXED))
        __atomic_store_n(&are_named, ask_driver(), __ATOMIC_RELAXED);
    __atomic_store_n(&may_name, false, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
}

gpu_device devices_find(uint32_t ordinal)
{
    if (ordinal >= MOST_DEVICES)
        return 0;
    gpu_device handle = __atomic_load_n(&handles[ordinal], __ATOMIC_RELAXED);
    if (handle)
        return handle;
    char id[TEXT_BYTES];
    snprintf(id, sizeof id, "unknown-%d-%u", getpid(), ordinal);
    return add(ordinal, id, "unknown");
}
