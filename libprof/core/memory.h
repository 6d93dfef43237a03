/* Private memory straight from the kernel: the program's malloc may be instrumented, replaced, or
 * locked by the very thread that we are running on. No function here changes errno, and all are
 * safe in a signal handler. */
#ifndef CORE_MEMORY_H
#define CORE_MEMORY_H

#include "journal/allowance.h"
#include "journal/system.h"

#include <errno.h>
#include <stddef.h>

/* Has the report say that memory could not be had. It is NULL in a module. */
__attribute__((weak, visibility("hidden"))) void process_note_refusal(void);

/* Returns zeroed pages, resident only once touched. All of them count under mlockall and
 * `ulimit -v`, so ask for little. Returns NULL where the job's limits leave too little. */
static inline void *memory_map(size_t size, bool is_optional)
{
    if (!allowance_take(size, is_optional))
        return NULL;
    int saved_errno = errno;
    void *memory = system_map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (memory == MAP_FAILED)
        allowance_give_back(size);
    else
        allowance_unlock(memory, size);
    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

/* For what the profile can do without. */
static inline void *memory_try(size_t size)
{
    return memory_map(size, true);
}

/* For what the profile cannot do without: the report tells of a failure. */
static inline void *memory_get(size_t size)
{
    void *memory = memory_map(size, false);
    if (!memory && size && process_note_refusal)
        process_note_refusal();
    return memory;
}

/* Accepts NULL. */
static inline void memory_release(void *memory, size_t size)
{
    int saved_errno = errno;
    if (memory) {
        system_unmap(memory, size);
        allowance_give_back(size);
    }
    errno = saved_errno;
}

#endif
