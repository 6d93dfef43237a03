#include "gpu/opencl/devices.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DEVICES = 64,
    TEXT_BYTES = 1024,
};

static struct cl_device devices[MOST_DEVICES];
static size_t device_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Asking for what a device lacks may call the program's error handler. */
static bool has_extension(cl_device_id id, const char *name)
{
    size_t size = 0;
    next.clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, 0, NULL, &size);
    char *list = calloc(size + 1, 1);
    bool has = list &&
               next.clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, size, list, NULL) == CL_SUCCESS &&
               strstr(list, name);
    free(list);
    return has;
}

/* Ranks that see different devices give them the same numbers, so hardware needs a name of its own.
 * Returns false if the device has none. */
static bool describe_hardware(cl_device_id id, char *text)
{
    static const struct {
        const char *extension;
        cl_device_info query;
        size_t size, first;
    } ways[] = {
        {"cl_khr_device_uuid", 0x106a, 16, 0},
        {"cl_khr_pci_bus_info", 0x410f, 16, 0},
        {"cl_amd_device_attribute_query", 0x4037, 24, 21}, /* bus, device and function */
    };
    cl_device_type type = 0;
    next.clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    for (size_t i = 0; !(type & CL_DEVICE_TYPE_CPU) && i < sizeof ways / sizeof *ways; i++) {
        unsigned char bytes[24] = {0};
        if (!has_extension(id, ways[i].extension) ||
            next.clGetDeviceInfo(id, ways[i].query, ways[i].size, bytes, NULL) != CL_SUCCESS)
            continue;
        for (size_t at = ways[i].first; at < ways[i].size; at++)
            text += sprintf(text, "%02x", bytes[at]);
        return true;
    }
    return false;
}

static struct cl_device *find_locked(cl_device_id id)
{
    for (size_t i = 0; i < device_count; i++)
        if (devices[i].id == id)
            return &devices[i];
    return NULL;
}

static struct cl_device *find(cl_device_id id)
{
    pthread_mutex_lock(&lock);
    struct cl_device *device = find_locked(id);
    pthread_mutex_unlock(&lock);
    return device;
}

static void add(cl_device_id id, const char *platform, cl_uint place)
{
    char model[TEXT_BYTES] = "", identity[TEXT_BYTES];
    next.clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof model - 1, model, NULL);
    if (!describe_hardware(id, identity))
        snprintf(identity, sizeof identity, "%.80s #%u", platform, place);

    pthread_mutex_lock(&lock);
    if (!find_locked(id) && device_count < MOST_DEVICES) {
        struct gpu_device_facts facts = {"opencl", (int32_t)device_count, identity, model};
        devices[device_count++] = (struct cl_device){id, host->device(&facts)};
    }
    pthread_mutex_unlock(&lock);
}

static void add_platform_of(cl_device_id id)
{
    cl_platform_id platform = NULL;
    cl_device_id ids[MOST_DEVICES];
    cl_uint count = 0;
    char name[TEXT_BYTES] = "";
    if (next.clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(void *), &platform, NULL) ==
        CL_SUCCESS) {
        next.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
        next.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &count);
    }
    for (cl_uint i = 0; i < count && i < MOST_DEVICES; i++)
        add(ids[i], name, i);
    if (!find(id)) /* that list leaves out custom devices */
        add(id, name, count);
}

static cl_device_id whole_device(cl_device_id id)
{
    cl_device_id parent = NULL;
    next.clGetDeviceInfo(id, CL_DEVICE_PARENT_DEVICE, sizeof(void *), &parent, NULL);
    return parent && parent != id ? whole_device(parent) : id;
}

struct cl_device *devices_find(cl_device_id id)
{
    id = whole_device(id);
    if (!find(id))
        add_platform_of(id);
    return find(id);
}

int64_t device_offset_within(struct cl_device *device, int64_t least_ns, int64_t most_ns)
{
    int64_t offset = __atomic_load_n(&device->offset_ns, __ATOMIC_RELAXED);
    if (offset > most_ns)
        offset = most_ns;
    if (!offset || offset < least_ns)
        offset = least_ns;
    __atomic_store_n(&device->offset_ns, offset, __ATOMIC_RELAXED);
    return offset;
}
