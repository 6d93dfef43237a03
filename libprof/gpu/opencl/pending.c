#include "gpu/opencl/pending.h"

#include "gpu/drain.h"
#include "journal/ticks.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    ADDS_BETWEEN_POLLS = 64
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pending_list *active; /* every list that is not empty */
static struct pending *spare;

static bool read_stamp(cl_event event, cl_profiling_info which, int64_t *ns)
{
    return next.clGetEventProfilingInfo(event, which, sizeof *ns, ns, NULL) == CL_SUCCESS &&
           *ns > 0;
}

/* The runtime stamped QUEUED within the call that enqueued, and the end has come by now. */
static void read_times(struct pending *pending, int64_t now_ns)
{
    int64_t queued, begin, end;
    if (!read_stamp(pending->event, CL_PROFILING_COMMAND_START, &begin) ||
        !read_stamp(pending->event, CL_PROFILING_COMMAND_END, &end))
        return;
    int64_t least = pending->called_ns - begin, most = now_ns - end;
    if (read_stamp(pending->event, CL_PROFILING_COMMAND_QUEUED, &queued) && queued <= begin) {
        least = pending->called_ns - queued;
        most = pending->returned_ns - queued < most ? pending->returned_ns - queued : most;
    }
    int64_t offset = device_offset_within(pending->device, least, most);
    pending->operation.begin_ns = begin + offset;
    pending->operation.end_ns = end + offset;
}

static bool book_if_finished(struct pending *pending)
{
    cl_int status = CL_INVALID_EVENT;
    next.clGetEventInfo(pending->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                        NULL);
    if (status > CL_COMPLETE)
        return false;
    if (status == CL_COMPLETE)
        read_times(pending, clock_ns(CLOCK_MONOTONIC));
    next.clReleaseEvent(pending->event);
    host->record(&pending->operation);
    host->count_gap(GAP_GPU_UNFINISHED, -1, NULL);
    return true;
}

static void activate(struct pending_list *list)
{
    if (list->is_active)
        return;
    list->is_active = true;
    list->next_active = active;
    active = list;
}

/* The caller holds the lock, which is let go while the runtime is asked. Out-of-order queues finish
 * in any order, but looking past the first unfinished one each time would be quadratic. */
static void collect_list(struct pending_list *list, bool look_at_all)
{
    struct pending *first = list->first, *last = list->last, *kept = NULL;
    struct pending *done = NULL, *first_done = NULL;
    list->first = list->last = NULL;
    pthread_mutex_unlock(&lock);
    for (struct pending **link = &first, *pending; (pending = *link);) {
        if (book_if_finished(pending)) {
            *link = pending->later;
            last = pending == last ? kept : last;
            first_done = done ? first_done : pending;
            pending->later = done;
            done = pending;
        } else if (look_at_all) {
            kept = pending;
            link = &pending->later;
        } else {
            break;
        }
    }
    pthread_mutex_lock(&lock);
    if (done) {
        first_done->later = spare;
        spare = done;
    }
    if (first && last) {
        last->later = list->first;
        list->last = list->last ? list->last : last;
        list->first = first;
        activate(list);
    }
}

static void collect(bool look_at_all)
{
    pthread_mutex_lock(&lock);
    struct pending_list *rest = active;
    active = NULL;
    while (rest) {
        struct pending_list *list = rest;
        rest = list->next_active;
        list->is_active = false;
        collect_list(list, look_at_all);
    }
    pthread_mutex_unlock(&lock);
}

void pending_collect(void)
{
    collect(false);
}

static void collect_all(void)
{
    collect(true);
}

static void finish(void)
{
    collect_all();
    host->settle();
}

static void at_exit(void)
{
    drain_stop(finish);
}

/* The parent's events mean nothing here, and its drain thread may have held the lock. */
static void after_fork_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (; active; active = active->next_active)
        active->first = active->last = NULL;
    spare = NULL;
}

static void start(void)
{
    drain_start(host, collect_all);
    pthread_atfork(NULL, NULL, after_fork_in_child);
    atexit(at_exit);
}

void pending_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

void pending_add(struct pending_list *list, const struct pending *pending, bool may_poll)
{
    pthread_mutex_lock(&lock);
    struct pending *copy = spare ? spare : malloc(sizeof *copy);
    if (!copy) {
        pthread_mutex_unlock(&lock);
        next.clReleaseEvent(pending->event);
        host->count_gap(GAP_GPU_DROPPED, 1, NULL);
        return;
    }
    host->count_gap(GAP_GPU_UNFINISHED, 1, NULL);
    spare = spare ? spare->later : NULL;
    *copy = *pending;
    copy->later = NULL;
    *(list->last ? &list->last->later : &list->first) = copy;
    list->last = copy;
    activate(list);
    if (++list->added % ADDS_BETWEEN_POLLS == 0 && may_poll)
        collect_list(list, false);
    pthread_mutex_unlock(&lock);
}
