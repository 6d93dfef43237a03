#include "core/lifecycle/workers.h"

#include "core/loader/elf_object.h"
#include "core/memory.h"
#include "core/tree/tree.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

enum {
    ORDERS_AT_ONCE = 128
};

/* What a new thread is to do. */
struct order {
    void *(*routine)(void *);
    void *argument;
    uint32_t starter;
    struct order *next_free;
};

static __typeof__(&pthread_create) next_create;
static struct order *free_orders;

void workers_find_original(void)
{
    next_create = (__typeof__(&pthread_create))dlsym(RTLD_NEXT, "pthread_create");
}

void workers_find_original_late(void)
{
    __typeof__(&pthread_create) first =
        (__typeof__(&pthread_create))dlsym(RTLD_DEFAULT, "pthread_create");
    struct elf_object holder;
    /* What lies in the program may be a stub that leads back here. */
    if (first != pthread_create && elf_open_at(&holder, (void *)first) && *holder.path)
        next_create = first;
}

/* The process is locked. */
static void put_back(struct order *order)
{
    order->next_free = free_orders;
    free_orders = order;
}

static struct order *order_take(void)
{
    if (!process_lock())
        return NULL;
    struct order *more = free_orders ? NULL : memory_get(ORDERS_AT_ONCE * sizeof *more);
    for (size_t i = 0; more && i < ORDERS_AT_ONCE; i++)
        put_back(&more[i]);
    struct order *order = free_orders;
    if (order)
        free_orders = order->next_free;
    process_unlock();
    return order;
}

static void order_release(struct order *order)
{
    if (process_lock()) {
        put_back(order);
        process_unlock();
    }
}

/* Threads that each start their successor would nest without end. So if another thread's region of
 * the same name lies above, the new thread goes there. */
static uint32_t starter_in(const struct thread *thread)
{
    uint32_t region = thread_region(thread);
    if (region != thread->current)
        return region;
    const char *name = tree_name(thread_node(thread, region));
    for (uint32_t at = thread->root; at; at = node_above(thread_node(thread, at))) {
        const struct journal_node *node = thread_node(thread, at);
        if (node->kind == NODE_REGION && strncmp(tree_name(node), name, JOURNAL_NAME_MAX) == 0)
            return at;
    }
    return region;
}

static bool are_starts_watched(void)
{
    FOR_EACH_SOURCE (source)
        if (source->thread_starts)
            return true;
    return false;
}

/* A tail call, so that the thread's backtraces stay as they were. */
static void *start(void *data)
{
    struct order order = *(struct order *)data;
    order_release(data);
    thread_starter = order.starter;
    CALL_SOURCES(thread_starts);
    return order.routine(order.argument);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
__attribute__((visibility("default"))) int pthread_create(pthread_t *id,
                                                          const pthread_attr_t *attributes,
                                                          void *(*routine)(void *), void *argument)
{
    if (!next_create) /* another library's constructor may run before ours */
        workers_find_original();
    struct thread *self = thread_of_caller ? thread_self() : NULL;
    uint32_t starter = self ? starter_in(self) : thread_starter;
    struct order *order = starter || are_starts_watched() ? order_take() : NULL;
    if (order)
        *order = (struct order){routine, argument, starter};
    int error = order ? next_create(id, attributes, start, order)
                      : next_create(id, attributes, routine, argument);
    if (error && order)
        order_release(order);
    CALL_SOURCES(started_a_thread);
    return error;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
