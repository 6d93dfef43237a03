/* What the library may map under the job's own limits: a sixteenth of `ulimit -v` and of
 * `ulimit -d`. Everything here is safe in a signal handler. */
#ifndef JOURNAL_ALLOWANCE_H
#define JOURNAL_ALLOWANCE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ALLOWED_SHARE_OF_LIMIT = 16,
    ALWAYS_ALLOWED_BYTES = 256 << 10, /* a journal and a thread: most processes need not ask */
};

/* Weak, so that the library and each of its modules have one. */
__attribute__((weak, visibility("hidden"))) size_t allowance_taken;

static inline bool allowance_is_within(int resource, size_t bytes)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) < 0 || bytes <= limit.rlim_cur / ALLOWED_SHARE_OF_LIMIT;
}

static inline void allowance_give_back(size_t bytes)
{
    __atomic_sub_fetch(&allowance_taken, bytes, __ATOMIC_RELAXED);
}

/* Returns false, having taken nothing, if that would be too much. What is optional gets only the
 * first half. */
static inline bool allowance_take(size_t bytes, bool is_optional)
{
    size_t all = __atomic_add_fetch(&allowance_taken, bytes, __ATOMIC_RELAXED) << is_optional;
    if (all <= ALWAYS_ALLOWED_BYTES ||
        (allowance_is_within(RLIMIT_AS, all) && allowance_is_within(RLIMIT_DATA, all)))
        return true;
    allowance_give_back(bytes);
    return false;
}

/* After mlockall, new mappings would count against `ulimit -l`, which is the program's to use. */
static inline void allowance_unlock(void *memory, size_t bytes)
{
    syscall(SYS_munlock, memory, bytes);
}

#endif
