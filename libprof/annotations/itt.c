/* The collector for Intel's ITT: tasks become regions, and its pause is jobprof's.
 *
 * The part of ITT that is linked into the program looks each function up by name, and leaves out
 * the calls of those that it does not find. Frames are absent on purpose: with them, Intel's and
 * LLVM's OpenMP would report every parallel region a second time. */
#include "annotations/range_host.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#pragma weak jobprof_connect_ranges

#define EXPORTED __attribute__((visibility("default")))

/* As __itt_domain, __itt_string_handle and __itt_id, whose members programs read. */
struct domain {
    int is_enabled;
    const char *name;
    void *unused[4];
};

struct handle {
    const char *text;
    void *unused[4];
};

struct id {
    uint64_t words[3];
};

/* One of each serves a text. */
struct named {
    struct handle handle;
    struct domain domain;
};

struct overlapped {
    const struct domain *domain;
    struct id id;
    uint64_t range;
};

static struct range_host host;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *names, *overlapped_tasks; /* trees */

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void connect(void)
{
    if (jobprof_connect_ranges)
        jobprof_connect_ranges(RANGE_HOST_VERSION, &host);
    pthread_atfork(take_lock, release_lock, release_lock);
}

/* Without this, ITT takes the collector for one that knows no tasks. */
EXPORTED const char *__itt_api_version(void)
{
    return "jobprof";
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(((const struct named *)first)->handle.text,
                  ((const struct named *)second)->handle.text);
}

static struct named *add_name(const char *text)
{
    size_t size = strlen(text) + 1;
    struct named *named = calloc(1, sizeof *named + size);
    if (!named)
        return NULL;
    named->handle.text = named->domain.name = memcpy(named + 1, text, size);
    named->domain.is_enabled = host.push != NULL;
    if (tsearch(named, &names, compare_names))
        return named;
    free(named);
    return NULL;
}

static struct named *find_name(const char *text)
{
    if (!text)
        return NULL;
    int saved_errno = errno;
    take_lock();
    struct named **known = tfind(&(struct named){.handle.text = text}, &names, compare_names);
    struct named *named = known ? *known : add_name(text);
    release_lock();
    errno = saved_errno;
    return named;
}

EXPORTED struct domain *__itt_domain_create(const char *name)
{
    struct named *named = find_name(name);
    return named ? &named->domain : NULL;
}

EXPORTED struct handle *__itt_string_handle_create(const char *text)
{
    struct named *named = find_name(text);
    return named ? &named->handle : NULL;
}

EXPORTED void __itt_task_begin(const struct domain *domain, struct id id, struct id parent,
                               const struct handle *name)
{
    (void)id, (void)parent;
    if (host.push && domain)
        host.push(domain->name, name ? name->text : NULL);
}

/* Its other arguments give a function's address in place of a name. */
EXPORTED void __itt_task_begin_fn(const struct domain *domain)
{
    if (host.push && domain)
        host.push(domain->name, NULL);
}

EXPORTED void __itt_task_end(const struct domain *domain)
{
    if (host.pop && domain)
        host.pop(domain->name);
}

static int compare_tasks(const void *first, const void *second)
{
    return memcmp(first, second, offsetof(struct overlapped, range));
}

EXPORTED void __itt_task_begin_overlapped(const struct domain *domain, struct id id,
                                          struct id parent, const struct handle *name)
{
    (void)parent;
    int saved_errno = errno;
    struct overlapped *task = host.start && domain ? malloc(sizeof *task) : NULL;
    if (task) {
        *task = (struct overlapped){domain, id, 0};
        take_lock();
        struct overlapped **entry = tsearch(task, &overlapped_tasks, compare_tasks);
        if (entry && *entry == task)
            task->range = host.start(domain->name, name ? name->text : NULL);
        else
            free(task);
        release_lock();
    }
    errno = saved_errno;
}

EXPORTED void __itt_task_end_overlapped(const struct domain *domain, struct id id)
{
    const struct overlapped key = {domain, id, 0};
    take_lock();
    struct overlapped **entry = tfind(&key, &overlapped_tasks, compare_tasks);
    struct overlapped *task = entry ? *entry : NULL;
    if (task) {
        tdelete(&key, &overlapped_tasks, compare_tasks);
        host.end(task->range);
    }
    release_lock();
    free(task);
}

EXPORTED void __itt_pause(void)
{
    if (host.set_paused)
        host.set_paused(true);
}

EXPORTED void __itt_resume(void)
{
    if (host.set_paused)
        host.set_paused(false);
}

EXPORTED void __itt_detach(void)
{
    __itt_pause();
}
