/* Stands in for those of CUPTI's functions that need a driver, and behaves as their documentation
 * says. It is linked to the real library, where dlsym finds all the others.
 *
 * STAND_IN_FAILS=FUNCTION:RESULT:N makes a function fail from its Nth call. */
#include "stand_in.h"
#include "records.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    DOMAINS = 7,
    IDS = 1024,
    VERSION_12_9 = 27,
};

struct buffer {
    struct buffer *next;
    uint8_t *records;
    size_t size, filled;
    long running;
    pthread_t owner;
    bool is_full;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc subscriber;
static bool callbacks[DOMAINS][IDS];
static uint64_t kinds;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc deliver;
static CUpti_TimestampCallbackFunc read_clock;
static struct buffer *buffers;
static size_t dropped;
static long flushes, forced_flushes;
static pid_t owner;

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t stamp(void)
{
    return read_clock ? read_clock() : clock_ns(CLOCK_REALTIME);
}

static CUptiResult outcome(const char *function)
{
    static long calls;
    const char *wish = getenv("STAND_IN_FAILS");
    size_t length = strlen(function);
    if (!wish || strncmp(wish, function, length) != 0 || wish[length] != ':')
        return CUPTI_SUCCESS;
    char *rest;
    long result = strtol(wish + length + 1, &rest, 10);
    return ++calls >= strtol(rest + 1, NULL, 10) ? (CUptiResult)result : CUPTI_SUCCESS;
}

#ifdef CLAIMED_VERSION
CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = CLAIMED_VERSION;
    return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    (void)data;
    CUptiResult result =
        subscriber ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : outcome(__func__);
    if (!result) {
        subscriber = callback;
        *handle = (CUpti_SubscriberHandle)&subscriber;
    }
    return result;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    if (handle != (CUpti_SubscriberHandle)&subscriber)
        abort();
    subscriber = NULL;
    memset(callbacks, 0, sizeof callbacks);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    (void)handle;
    if (domain >= CUPTI_CB_DOMAIN_SIZE || cbid >= IDS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    callbacks[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle,
                              CUpti_CallbackDomain domain)
{
    (void)handle;
    memset(callbacks[domain], enable != 0, IDS);
    return outcome(__func__);
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    if (kinds)
        abort();
    read_clock = funcTimestamp;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    request = funcBufferRequested;
    deliver = funcBufferCompleted;
    return outcome(__func__);
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    CUptiResult result = outcome(__func__);
    if (!result)
        kinds |= UINT64_C(1) << kind;
    return result;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    kinds &= ~(UINT64_C(1) << kind);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *count)
{
    *count = context || streamId ? 0 : __atomic_exchange_n(&dropped, 0, __ATOMIC_RELAXED);
    return CUPTI_SUCCESS;
}

static void deliver_buffers(bool only_full, bool forced)
{
    struct buffer *ready = NULL, *buffer;
    pthread_mutex_lock(&lock);
    for (struct buffer **link = &buffers; (buffer = *link);) {
        if (forced || (!buffer->running && (buffer->is_full || !only_full))) {
            *link = buffer->next;
            buffer->next = ready;
            ready = buffer;
        } else {
            link = &buffer->next;
        }
    }
    pthread_mutex_unlock(&lock);
    while ((buffer = ready)) {
        ready = buffer->next;
        deliver(NULL, 0, buffer->records, buffer->size, buffer->filled);
        free(buffer);
    }
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    if (owner != getpid())
        abort();
    __atomic_add_fetch(&flushes, 1, __ATOMIC_RELAXED);
    forced_flushes += flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    deliver_buffers(false, flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return CUPTI_SUCCESS;
}

/* Each thread fills a buffer of its own. The caller holds the lock. */
static struct buffer *buffer_with_room(size_t size, bool *filled_one)
{
    struct buffer *buffer = buffers, fresh = {.next = buffers, .owner = pthread_self()};
    while (buffer && !pthread_equal(buffer->owner, fresh.owner))
        buffer = buffer->next;
    if (buffer && !buffer->is_full) {
        if (buffer->filled + size <= buffer->size)
            return buffer;
        buffer->is_full = *filled_one = true;
    }
    size_t most_records;
    request(&fresh.records, &fresh.size, &most_records);
    uint32_t version = 0;
    if (!fresh.records && (cuptiGetVersion(&version) != CUPTI_SUCCESS || version < VERSION_12_9))
        abort(); /* the real one may crash */
    if (!fresh.records)
        return NULL;
    if ((uintptr_t)fresh.records % 8 || most_records || !(buffers = malloc(sizeof fresh)))
        abort();
    *buffers = fresh;
    return buffers;
}

union record {
    CUpti_Activity any;
    KERNEL_RECORD kernel;
    COPY_RECORD copy;
    PEER_RECORD peer;
    MEMSET_RECORD fill;
};

#define FILL(record)                                                             \
    ((record).start = start, (record).end = work->ns > 0 ? start + work->ns : 0, \
     (record).deviceId = work->device, (record).streamId = work->stream,         \
     (record).correlationId = work->id, sizeof(record))

/* Fields that mean nothing here are not zero, so that reading a wrong one shows. */
static size_t fill_record(union record *record, const struct work *work)
{
    uint64_t start = work->ns == UNTIMED ? 0 : stamp();
    memset(record, 0x5a, sizeof *record);
    record->any.kind = work->kind;
    switch (work->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        record->kernel.name = work->name;
        return FILL(record->kernel);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        record->copy.copyKind = work->copy_kind;
        record->copy.bytes = work->bytes;
        return FILL(record->copy);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        record->peer.bytes = work->bytes;
        return FILL(record->peer);
    default:
        record->fill.bytes = work->bytes;
        return FILL(record->fill);
    }
}

static void run(const struct work *work)
{
    if (work->kind == CUPTI_ACTIVITY_KIND_INVALID) /* one for which there was no room */
        __atomic_add_fetch(&dropped, 1, __ATOMIC_RELAXED);
    if (!(kinds >> work->kind & 1))
        return;
    union record record;
    size_t size = fill_record(&record, work);
    bool filled_one = false;
    pthread_mutex_lock(&lock);
    struct buffer *buffer = buffer_with_room(size, &filled_one);
    if (buffer) {
        memcpy(buffer->records + buffer->filled, &record, size);
        buffer->filled += size;
        buffer->running += work->ns == RUNNING;
    } else {
        __atomic_add_fetch(&dropped, 1, __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&lock);
    if (filled_one)
        deliver_buffers(true, false);
}

static void complete(long ns)
{
    pthread_mutex_lock(&lock);
    for (struct buffer *buffer = buffers; buffer; buffer = buffer->next) {
        CUpti_Activity *next = NULL;
        while (cuptiActivityGetNextRecord(buffer->records, buffer->filled, &next) ==
               CUPTI_SUCCESS) {
            MEMSET_RECORD *times = (void *)next; /* all kinds have them there */
            if (times->start && !times->end)
                times->end = times->start + ns;
        }
        buffer->running = 0;
    }
    pthread_mutex_unlock(&lock);
}

static uint32_t find_call(CUpti_CallbackDomain domain, const char *name, const char **full_name)
{
    size_t length = strlen(name);
    for (uint32_t id = 1; cuptiGetCallbackName(domain, id, full_name) == CUPTI_SUCCESS; id++)
        if (*full_name && strncmp(*full_name, name, length) == 0 &&
            (!(*full_name)[length] || strncmp(*full_name + length, "_v", 2) == 0))
            return id;
    return 0;
}

static void notify(CUpti_CallbackDomain domain, uint32_t id, const void *data)
{
    if (subscriber && callbacks[domain][id])
        subscriber(NULL, domain, id, data);
}

/* One drain has begun and ended when the next begins. The module flushes only while it awaits
 * something, so the caller must have left a kernel running. */
static void await_drain(void)
{
    long wanted = __atomic_load_n(&flushes, __ATOMIC_RELAXED) + 2;
    while (__atomic_load_n(&flushes, __ATOMIC_RELAXED) < wanted)
        usleep(5000);
}

static void jam(void)
{
    pthread_mutex_lock(&lock);
}

static void print_state(void)
{
    Dl_info library = {0};
    dladdr(&lock, &library);
    uint64_t before = clock_ns(CLOCK_MONOTONIC), now = stamp();
    bool is_monotonic = before <= now && now <= clock_ns(CLOCK_MONOTONIC);
    printf("library=%s subscribed=%d kinds=%d forced=%ld clock=%s\n", library.dli_fname,
           subscriber != NULL, __builtin_popcountll(kinds), forced_flushes,
           is_monotonic ? "monotonic" : "default");
}

static void tear_down(void)
{
    owner = 0;
}

__attribute__((constructor)) static void attach(void)
{
    static const struct stand_in self = {find_call,   notify, run,        complete,
                                         await_drain, jam,    print_state};
    driver_cupti = &self;
    owner = getpid();
    atexit(tear_down);
}
