/* System calls that go past libc's names. The sampler's signal handler makes them, and tools that
 * stand in front of those names take locks that the interrupted thread may hold. */
#ifndef JOURNAL_SYSTEM_H
#define JOURNAL_SYSTEM_H

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Only the preloaded library has these; see core/shield.h. */
__attribute__((weak, visibility("hidden"))) int shield_open(const char *path, int flags);
__attribute__((weak, visibility("hidden"))) void shield_note_closed(int fd);

static inline int system_open_unshielded(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

/* The program's signals wait until system_close. */
static inline int system_open(const char *path, int flags)
{
    return shield_open ? shield_open(path, flags) : system_open_unshielded(path, flags);
}

static inline void system_close(int fd)
{
    syscall(SYS_close, fd);
    if (shield_note_closed)
        shield_note_closed(fd);
}

static inline void system_unlink(const char *path)
{
    syscall(SYS_unlinkat, AT_FDCWD, path, 0);
}

static inline int system_rename(const char *from, const char *to)
{
    return (int)syscall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
}

/* For reading and writing. Returns MAP_FAILED on failure. */
static inline void *system_map(size_t size, int flags, int fd)
{
    return (void *)syscall(SYS_mmap, NULL, size, (long)(PROT_READ | PROT_WRITE), (long)flags,
                           (long)fd, 0L);
}

static inline void system_unmap(void *memory, size_t size)
{
    syscall(SYS_munmap, memory, size);
}

/* Returns the end of the digits. By hand, because snprintf is not safe in a signal handler. */
static inline char *append_number(char *end, uint64_t number)
{
    char digits[20];
    int count = 0;
    do {
        digits[count++] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    while (count)
        *end++ = digits[--count];
    return end;
}

#endif
