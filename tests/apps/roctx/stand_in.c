/* Stands in for AMD's ROCTx libraries: like them, it counts levels and numbers ranges. It prints
 * each call after its LABEL. With FORWARD, it hands each to the next library as well. */
#include "roctx.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

#ifndef LABEL
#define LABEL "roctx"
#endif

#ifdef FORWARD
#define NEXT(function, ...) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))(__VA_ARGS__)
#else
#define NEXT(function, ...) (void)0
#endif

static __thread int level;
static uint64_t last_id;

int roctxRangePushA(const char *message)
{
    printf(LABEL " push %s\n", message ? message : "NULL");
    NEXT(roctxRangePushA, message);
    return level++;
}

int roctxRangePop(void)
{
    printf(LABEL " pop\n");
    NEXT(roctxRangePop, );
    return level ? --level : -1;
}

uint64_t roctxRangeStartA(const char *message)
{
    printf(LABEL " start %s\n", message);
    NEXT(roctxRangeStartA, message);
    return __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
}

void roctxRangeStop(uint64_t id)
{
    printf(LABEL " stop %" PRIu64 "\n", id);
    NEXT(roctxRangeStop, id);
}

#ifndef WITHOUT_MARK
void roctxMarkA(const char *message)
{
    printf(LABEL " mark %s\n", message);
    NEXT(roctxMarkA, message);
}
#endif
