#include "journal/mapping.h"

#include "journal/allowance.h"
#include "journal/system.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/resource.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* since Linux 5.14 */
#endif

#define MIB ((uintptr_t)1 << 20)
#define FAR_BELOW ((uintptr_t)256 << 30) /* and yet where the sanitizers expect a program's own */

static uint32_t whole_pages(uint32_t size)
{
    uint32_t page = (uint32_t)getpagesize();
    return (size + page - 1) / page * page;
}

static rlim_t limit_on(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

bool file_size_is_allowed(uint64_t size)
{
    return size <= limit_on(RLIMIT_FSIZE);
}

/* Returns an address with `room` bytes after it that nobody else is likely to get, or 0. Reserving
 * them would count under mlockall and `ulimit -v`.
 *
 * The kernel hands out addresses downwards from the loader's, so what lies between that and the
 * stack's limit is never used. In the old layout it hands them out upwards. */
static uintptr_t find_quiet_place(uint32_t room)
{
    static uintptr_t used; /* a forked child keeps its parent's mappings */
    uintptr_t loader = getauxval(AT_BASE), stack = getauxval(AT_RANDOM);
    uintptr_t libc = (uintptr_t)gnu_get_libc_version();
    loader = (loader ? loader : (uintptr_t)&used) / MIB * MIB;
    uintptr_t offset = used + 4 * MIB, end = loader + offset + room + MIB;
    used += (room + MIB - 1) / MIB * MIB;
    rlim_t depth = limit_on(RLIMIT_STACK);
    if (libc < loader + MIB && end < stack && loader > FAR_BELOW &&
        (depth == RLIM_INFINITY ? stack - end > FAR_BELOW : stack - end > depth))
        return loader + offset;
    return loader > 2 * FAR_BELOW ? loader - FAR_BELOW + offset : 0;
}

static char *map_at(uintptr_t address, uint32_t size, int fd)
{
    if (!allowance_take(size, false))
        return NULL;
    long bytes = syscall(SYS_mmap, address, (size_t)size, (long)(PROT_READ | PROT_WRITE),
                         (long)MAP_SHARED, (long)fd, 0L);
    if (bytes == -1) {
        allowance_give_back(size);
        return NULL;
    }
    allowance_unlock((void *)bytes, size);
    syscall(SYS_madvise, bytes, (size_t)size, MADV_NOHUGEPAGE);
    return (char *)bytes;
}

void mapping_destroy(struct mapping *mapping)
{
    if (mapping->bytes) {
        system_unmap(mapping->bytes, mapping->mapped);
        allowance_give_back(mapping->mapped);
    }
    mapping->bytes = NULL;
    mapping->size = mapping->mapped = 0;
}

/* A page that the file system cannot back is SIGBUS for us, but only EFAULT for the kernel. */
static bool back_with_pages(char *from, const char *to)
{
    if (syscall(SYS_madvise, from, to - from, MADV_POPULATE_WRITE) == 0)
        return true;
    for (; from < to; from += getpagesize()) {
        if (syscall(SYS_rt_sigpending, from, sizeof(uint64_t)) < 0)
            return false;
        *(uint64_t *)from = 0;
    }
    return true;
}

static bool extend(struct mapping *mapping, uint32_t size)
{
    if (!allowance_take(size - mapping->mapped, false))
        return false;
    allowance_unlock(mapping->bytes, mapping->mapped);
    if (syscall(SYS_mremap, mapping->bytes, (size_t)mapping->mapped, (size_t)size, 0L) == -1) {
        allowance_give_back(size - mapping->mapped);
        return false;
    }
    mapping->mapped = size;
    return true;
}

bool mapping_grow(struct mapping *mapping, uint32_t size)
{
    size = whole_pages(size);
    mapping->refusal = ABSENCE_FILE_LIMIT;
    if (size > mapping->limit)
        return false;
    mapping->refusal = ABSENCE_MEMORY_LIMIT;
    if (size > mapping->mapped && !extend(mapping, size))
        return false;
    mapping->refusal = ABSENCE_NO_ROOM;
    if (size > mapping->size &&
        !back_with_pages(mapping->bytes + mapping->size, mapping->bytes + size))
        return false;
    mapping->size = size > mapping->size ? size : mapping->size;
    return true;
}

bool mapping_create(struct mapping *mapping, int fd, uint32_t size, uint32_t limit)
{
    rlim_t largest = limit_on(RLIMIT_FSIZE);
    limit = largest < limit ? (uint32_t)largest : limit;
    *mapping = (struct mapping){.limit = limit - limit % (uint32_t)getpagesize(),
                                .mapped = whole_pages(size),
                                .refusal = ABSENCE_FILE_LIMIT};
    if (mapping->mapped > mapping->limit)
        return false;
    mapping->refusal = ABSENCE_NO_ROOM;
    if (syscall(SYS_ftruncate, fd, (off_t)mapping->limit) < 0)
        return false;

    mapping->holds_lock = syscall(SYS_flock, fd, LOCK_SH | LOCK_NB) == 0;

    uintptr_t place = find_quiet_place(mapping->limit);
    mapping->bytes = place ? map_at(place, mapping->mapped, fd) : NULL;
    /* Under an emulator or a sanitizer that has laid memory out itself, it takes all at once. */
    if (!place || (mapping->bytes && (uintptr_t)mapping->bytes != place)) {
        mapping_destroy(mapping);
        mapping->mapped = mapping->limit;
        mapping->bytes = map_at(0, mapping->mapped, fd);
    }
    mapping->refusal = ABSENCE_MEMORY_LIMIT;
    if (mapping->bytes && mapping_grow(mapping, size))
        return true;
    mapping_destroy(mapping);
    return false;
}

void mapping_disown(const struct mapping *mapping)
{
    (void)syscall(SYS_mmap, mapping->bytes, (size_t)mapping->size, (long)(PROT_READ | PROT_WRITE),
                  (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE), -1L, 0L);
    if (mapping->mapped > mapping->size) {
        system_unmap(mapping->bytes + mapping->size, mapping->mapped - mapping->size);
        allowance_give_back(mapping->mapped - mapping->size);
    }
}
