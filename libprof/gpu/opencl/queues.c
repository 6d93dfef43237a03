#include "gpu/opencl/queues.h"

#include "core/map.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static struct map queues = MAP_OF(struct queue *);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct queue *queues_find(cl_command_queue handle)
{
    pthread_mutex_lock(&lock);
    struct queue **known = map_find(&queues, (uintptr_t)handle), *queue = known ? *known : NULL;
    pthread_mutex_unlock(&lock);
    return queue;
}

/* LeakSanitizer does not look into maps, and fails the program for what only they point to. */
static struct queue *add_queue(void)
{
    static struct queue *volatile newest;
    struct queue *queue = calloc(1, sizeof *queue);
    if (queue) {
        queue->older = newest;
        newest = queue;
    }
    return queue;
}

static void remember(cl_command_queue handle, cl_device_id id, bool is_profiled, bool is_forced,
                     const cl_queue_properties *properties, size_t property_count)
{
    static uint64_t streams;
    struct cl_device *device = is_profiled ? devices_find(id) : NULL;
    pending_start();
    pthread_mutex_lock(&lock);
    struct queue **known = map_find(&queues, (uintptr_t)handle);
    if (!known && (known = map_put(&queues, (uintptr_t)handle)))
        *known = add_queue();
    struct queue *queue = known ? *known : NULL;
    if (queue) {
        queue->device = device;
        queue->stream = streams++;
        queue->is_forced = is_forced;
        queue->property_count = is_forced ? property_count : 0;
        if (queue->property_count)
            memcpy(queue->properties, properties, property_count * sizeof *properties);
    }
    pthread_mutex_unlock(&lock);
}

static cl_command_queue create(cl_context context, cl_device_id device,
                               cl_command_queue_properties flags, cl_int *error)
{
    cl_command_queue handle =
        next.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
    if (handle)
        remember(handle, device, true, !(flags & CL_QUEUE_PROFILING_ENABLE), NULL, 0);
    return handle;
}

/* Copies a list that ends with 0, with profiling on. Returns the length of the original with that
 * 0, and its flags. A list that is too long, or is for a queue on the device, gives -1. */
static int copy_with_profiling(const cl_queue_properties *given, cl_queue_properties *copy,
                               cl_queue_properties *flags)
{
    int length = 0, copied = 0;
    for (; given && given[length]; length += 2) {
        if (given[length] == CL_QUEUE_PROPERTIES) {
            *flags = given[length + 1];
        } else if (length + 2 < MOST_QUEUE_PROPERTIES) {
            copy[copied++] = given[length];
            copy[copied++] = given[length + 1];
        }
    }
    copy[copied++] = CL_QUEUE_PROPERTIES;
    copy[copied++] = *flags | CL_QUEUE_PROFILING_ENABLE;
    copy[copied] = 0;
    return length >= MOST_QUEUE_PROPERTIES || (*flags & CL_QUEUE_ON_DEVICE) ? -1 : length + !!given;
}

static cl_command_queue create_with_properties(cl_context context, cl_device_id device,
                                               const cl_queue_properties *given, cl_int *error)
{
    cl_queue_properties copy[MOST_QUEUE_PROPERTIES + 2], flags = 0;
    int length = copy_with_profiling(given, copy, &flags);
    bool was_asked = flags & CL_QUEUE_PROFILING_ENABLE, is_forced = !was_asked && length >= 0;
    cl_command_queue handle =
        next.clCreateCommandQueueWithProperties(context, device, is_forced ? copy : given, error);
    if (handle)
        remember(handle, device, was_asked || is_forced, is_forced, given, (size_t)length);
    return handle;
}

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info name, size_t size,
                             void *value, size_t *size_out)
{
    const struct queue *queue = queues_find(handle);
    if (queue && queue->is_forced && name == CL_QUEUE_PROPERTIES_ARRAY &&
        next.clGetCommandQueueInfo(handle, name, 0, NULL, &(size_t){0}) == CL_SUCCESS) {
        size_t needed = queue->property_count * sizeof *queue->properties;
        if (value && size < needed)
            return CL_INVALID_VALUE;
        if (value)
            memcpy(value, queue->properties, needed);
        if (size_out)
            *size_out = needed;
        return CL_SUCCESS;
    }
    cl_int result = next.clGetCommandQueueInfo(handle, name, size, value, size_out);
    if (queue && queue->is_forced && name == CL_QUEUE_PROPERTIES && result == CL_SUCCESS && value)
        *(cl_command_queue_properties *)value &= ~(cl_bitfield)CL_QUEUE_PROFILING_ENABLE;
    return result;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t size, void *value,
                                 size_t *size_out)
{
    cl_command_queue handle = NULL;
    if (event)
        next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(void *), &handle, NULL);
    const struct queue *queue = queues_find(handle);
    return queue && queue->is_forced
               ? CL_PROFILING_INFO_NOT_AVAILABLE
               : next.clGetEventProfilingInfo(event, name, size, value, size_out);
}

void queues_wrap(cl_icd_dispatch *table)
{
    table->clCreateCommandQueue = create;
    table->clGetCommandQueueInfo = get_queue_info;
    table->clGetEventProfilingInfo = get_profiling_info;
    if (next.clCreateCommandQueueWithProperties)
        table->clCreateCommandQueueWithProperties = create_with_properties;
}
