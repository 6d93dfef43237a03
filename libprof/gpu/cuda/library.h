/* CUPTI's functions, from a library that is loaded at run time. */
#ifndef CUDA_LIBRARY_H
#define CUDA_LIBRARY_H

#include <cupti.h>
#include <stdbool.h>

/* All of these are in every release of CUDA 12 and 13. */
#define CUPTI_FUNCTIONS(X)               \
    X(ActivityDisable)                   \
    X(ActivityEnable)                    \
    X(ActivityFlushAll)                  \
    X(ActivityGetNextRecord)             \
    X(ActivityGetNumDroppedRecords)      \
    X(ActivityRegisterCallbacks)         \
    X(ActivityRegisterTimestampCallback) \
    X(EnableCallback)                    \
    X(EnableDomain)                      \
    X(GetCallbackName)                   \
    X(GetResultString)                   \
    X(GetVersion)                        \
    X(Subscribe)                         \
    X(Unsubscribe)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared */
#define CUPTI_POINTER(name) __typeof__(cupti##name) *name;
extern struct cupti {
    CUPTI_FUNCTIONS(CUPTI_POINTER)
} cupti;

/* Before CUDA 12.9, CUPTI can crash if it is refused a buffer, though its header allows that. */
extern bool library_takes_refusals;

/* Fills `cupti`, or steps aside and returns false. Only for InitializeInjection: without a driver,
 * some releases crash in any call. */
bool library_load(void);

/* Returns whether `result` is success. If not, it steps aside and blames `what`. */
bool library_check(const char *what, CUptiResult result);

#endif
