#include "gpu/cuda/calls.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* Names without "cuda" or "cu". The first match decides. */
static const struct {
    const char *pattern;
    unsigned traits;
} rules[] = {
    {"LaunchHostFunc", 0},
    {"Launch*", CALL_LAUNCHES | CALL_RUNS_KERNEL},
    {"GraphLaunch", CALL_LAUNCHES},
    {"Memset*", CALL_LAUNCHES},
    {"Memcpy*Async", CALL_LAUNCHES},
    {"Memcpy*", CALL_LAUNCHES | CALL_BLOCKS},
    {"*Synchronize", CALL_BLOCKS},
    {"*FreeAsync", 0},
    {"Free*", CALL_BLOCKS},
    {"MemFree*", CALL_BLOCKS},
    {"*ArrayDestroy", CALL_BLOCKS},
    {"StreamBeginCapture*", CALL_BEGINS_CAPTURE},
    {"StreamEndCapture*", CALL_ENDS_CAPTURE},
    {"DeviceReset", CALL_ENDS_CONTEXT | CALL_BLOCKS},
    {"ThreadExit", CALL_ENDS_CONTEXT | CALL_BLOCKS},
    {"CtxDestroy", CALL_ENDS_CONTEXT | CALL_BLOCKS},
    {"DevicePrimaryCtxReset", CALL_ENDS_CONTEXT | CALL_BLOCKS},
    {"GetLastError", CALL_IS_TRIVIAL},
    {"PeekAtLastError", CALL_IS_TRIVIAL},
    {"GetError*", CALL_IS_TRIVIAL},
    {"GetDevice", CALL_IS_TRIVIAL},
    {"CtxGetCurrent", CALL_IS_TRIVIAL},
    {"CtxGetDevice", CALL_IS_TRIVIAL},
    {"DevicePrimaryCtxGetState", CALL_IS_TRIVIAL},
    {"GetProcAddress", CALL_IS_TRIVIAL},
    /* The compiler puts these around each <<<launch>>>. */
    {"P*CallConfiguration", CALL_IS_TRIVIAL},
    {"GetKernel", CALL_IS_TRIVIAL},
};

struct call call_describe(const char *name)
{
    struct call call = {0};
    name += strspn(name, "_");
    snprintf(call.name, sizeof call.name, "%.*s", (int)strcspn(name, "_"), name);
    size_t prefix = strncmp(name, "cuda", 4) == 0 ? 4 : strncmp(name, "cu", 2) == 0 ? 2 : 0;
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        if (fnmatch(rules[i].pattern, call.name + prefix, 0) == 0) {
            call.traits = rules[i].traits;
            break;
        }
    }
    return call;
}

const struct call *call_find(bool is_driver, uint32_t id, const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct known {
        bool is_ready;
        struct call call;
    } all[2][MOST_CALL_IDS];
    if (id >= MOST_CALL_IDS || !name)
        return NULL;
    struct known *known = &all[is_driver][id];
    if (!__atomic_load_n(&known->is_ready, __ATOMIC_ACQUIRE)) {
        pthread_mutex_lock(&lock);
        if (!known->is_ready)
            known->call = call_describe(name);
        __atomic_store_n(&known->is_ready, true, __ATOMIC_RELEASE);
        pthread_mutex_unlock(&lock);
    }
    return &known->call;
}
