/* Wraps the calls of calls.def: times each, and hands what it enqueued to pending.h.
 * Arguments travel as machine words, and a function ignores those past its own. */
#include "core/map.h"
#include "gpu/opencl/queues.h"
#include "journal/ticks.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

typedef uintptr_t word;
typedef word function(word, word, word, word, word, word, word, word, word, word, word, word, word,
                      word);

enum {
    MOST_ARGUMENTS = 14,
    RESULT = MOST_ARGUMENTS + 1, /* its place among the arguments */
};

struct call {
    const char *name;
    bool waits;
    bool releases; /* what finished events, which we hold, would keep alive */

    enum journal_gpu_kind kind;
    const char *what; /* the operation's name; NULL for the kernel in argument 2 */
    /* Positions, or 0. */
    uint8_t event, blocking;
    uint8_t size;         /* in bytes */
    uint8_t box, image;   /* three sizes; with an image, in its pixels */
    uint8_t objects;      /* an array of them, after its length */
    uint8_t maps, unmaps; /* the address */
};

/* Where the thread is. A call can begin inside another, from a callback or from the exit handlers
 * that a signal handler runs. Locks may be held then: the runtime's, so that no event can be
 * polled, or else ours. */
static __thread enum place {
    IN_PROGRAM,
    IN_RUNTIME,
    IN_LAYER
} place;

static word invoke(function *original, const word *a)
{
    return original(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12],
                    a[13], a[14]);
}

static word enter_runtime(function *original, const word *arg)
{
    place = IN_RUNTIME;
    word result = invoke(original, arg);
    place = IN_LAYER;
    return result;
}

static gpu_name name_of_kernel(cl_kernel kernel)
{
    char usual[256], *text = usual;
    size_t size = 0;
    if (next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) != CL_SUCCESS ||
        (size > sizeof usual && !(text = malloc(size))))
        return 0;
    bool is_read = size && next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, text,
                                                NULL) == CL_SUCCESS;
    gpu_name name = host->name(GPU_KERNEL, is_read ? text : NULL);
    if (text != usual)
        free(text);
    return name;
}

/* An unmap is not told how much was mapped. Returns that. */
static uint64_t track_mapping(word address, bool maps, uint64_t bytes)
{
    static struct map mappings = MAP_OF(uint64_t);
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    uint64_t *known = maps ? map_put(&mappings, address) : map_find(&mappings, address);
    if (known && maps) {
        *known = bytes;
    } else if (known) {
        bytes = *known;
        map_remove(&mappings, known);
    }
    pthread_mutex_unlock(&lock);
    return bytes;
}

/* Only after the call has succeeded, which shows that its arguments can be read. */
static uint64_t bytes_of(const struct call *call, const word *arg)
{
    size_t bytes = call->size ? arg[call->size] : 0;
    if (call->box) {
        const size_t *box = (const size_t *)arg[call->box];
        size_t element = 1;
        if (call->image)
            next.clGetImageInfo((cl_mem)arg[call->image], CL_IMAGE_ELEMENT_SIZE, sizeof element,
                                &element, NULL);
        bytes = box[0] * box[1] * box[2] * element;
    }
    for (cl_uint i = 0; call->objects && i < (cl_uint)arg[call->objects - 1]; i++) {
        size_t size = 0;
        next.clGetMemObjectInfo(((const cl_mem *)arg[call->objects])[i], CL_MEM_SIZE, sizeof size,
                                &size, NULL);
        bytes += size;
    }
    if (call->maps || call->unmaps)
        return track_mapping(arg[call->maps ? call->maps : call->unmaps], call->maps, bytes);
    return bytes;
}

static void enqueue(const struct call *call, function *original, word *arg, bool may_poll)
{
    struct queue *queue = queues_find((cl_command_queue)arg[1]);
    cl_event *wanted = (cl_event *)arg[call->event];
    struct pending pending = {.operation.origin = host->launch()};
    arg[call->event] = (word)&pending.event;
    pending.called_ns = clock_ns(CLOCK_MONOTONIC);
    arg[RESULT] = enter_runtime(original, arg);
    pending.returned_ns = clock_ns(CLOCK_MONOTONIC);
    if (!pending.event)
        return;
    if (wanted) {
        *wanted = pending.event;
        next.clRetainEvent(pending.event);
    }
    if (!queue || !queue->device) {
        next.clReleaseEvent(pending.event);
        host->count_gap(GAP_GPU_UNTIMED, 1, call->name);
        return;
    }
    int saved_errno = errno;
    pending.device = queue->device;
    pending.operation.device = queue->device->handle;
    pending.operation.stream = queue->stream;
    pending.operation.name =
        call->what ? host->name(call->kind, call->what) : name_of_kernel((cl_kernel)arg[2]);
    pending.operation.bytes = bytes_of(call, arg);
    pending_add(&queue->pending, &pending, may_poll);
    errno = saved_errno;
}

static void collect(void)
{
    int saved_errno = errno;
    pending_collect();
    errno = saved_errno;
}

static word intercept(const struct call *call, function *original, word *arg)
{
    enum place outer = place;
    if (outer == IN_LAYER) {
        if (call->event)
            host->count_gap(GAP_GPU_UNTIMED, 1, call->name);
        return invoke(original, arg);
    }
    place = IN_LAYER;
    bool may_poll = outer == IN_PROGRAM;
    bool waits = call->waits || (call->blocking && (cl_bool)arg[call->blocking]);
    if (call->releases && may_poll)
        collect();
    uint32_t visit = host->call_begin(call->name, waits);
    if (call->event)
        enqueue(call, original, arg, may_poll);
    else
        arg[RESULT] = enter_runtime(original, arg);
    host->call_end(visit);
    if (waits && may_poll)
        collect();
    place = outer;
    return arg[RESULT];
}

#define COPY(direction) .kind = GPU_COPY, .what = (direction)
#define MEMSET .kind = GPU_MEMSET, .what = GPU_MEMSET_NAME
#define CALL(name, ...)                                                                          \
    static word wrap_##name(word a1, word a2, word a3, word a4, word a5, word a6, word a7,       \
                            word a8, word a9, word a10, word a11, word a12, word a13, word a14)  \
    {                                                                                            \
        static const struct call call = {#name, __VA_ARGS__};                                    \
        return intercept(                                                                        \
            &call, (function *)(void *)next.name,                                                \
            (word[RESULT + 1]){0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14}); \
    }
#include "gpu/opencl/calls.def"
#undef CALL

void calls_wrap(cl_icd_dispatch *table)
{
#define CALL(name, ...) table->name = next.name ? (void *)wrap_##name : NULL;
#include "gpu/opencl/calls.def" /* NOLINT(readability-duplicate-include) */
}
