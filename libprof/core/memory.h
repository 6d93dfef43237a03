/* Private memory straight from the kernel: the program's malloc may be instrumented, replaced, or
 * locked by the very thread that we are running on. Neither function changes errno. */
#ifndef CORE_MEMORY_H
#define CORE_MEMORY_H

#include "journal/system.h"

#include <errno.h>
#include <stddef.h>

/* Returns zeroed pages, resident only once touched, or NULL. */
static inline void *memory_get(size_t size)
{
    int saved_errno = errno;
    void *memory = system_map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

/* Accepts NULL. */
static inline void memory_release(void *memory, size_t size)
{
    int saved_errno = errno;
    if (memory)
        system_unmap(memory, size);
    errno = saved_errno;
}

#endif
