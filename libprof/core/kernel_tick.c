/* The word is the nanoseconds of the coarse clock, in the pages that the kernel shares with its
 * vDSO. Their layout changes between releases, so it is found by its value. */
#include "core/kernel_tick.h"

#include "core/stacks/peek.h"
#include "journal/system.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

enum {
    PAGE = 4096, /* or a part of one */
    TRIES = 3,   /* a tick may come during one */
};

struct range {
    uintptr_t begin, end;
};

/* A line of /proc/self/maps, as far as it has been read. */
struct line {
    uintptr_t bounds[2];
    size_t bounds_read;
    char tail[7];
};

/* Returns true at the end of the line that names the vDSO's data. */
static bool read_character(struct line *line, char next)
{
    if (next == '\n') {
        if (memcmp(line->tail, " [vvar]", sizeof line->tail) == 0)
            return true;
        *line = (struct line){0};
    } else if (line->bounds_read == 2) {
        memmove(line->tail, line->tail + 1, sizeof line->tail - 1);
        line->tail[sizeof line->tail - 1] = next;
    } else if (next == '-' || next == ' ') {
        line->bounds_read++;
    } else {
        uintptr_t *bound = &line->bounds[line->bounds_read];
        *bound = *bound * 16 + (uintptr_t)(next <= '9' ? next - '0' : next - 'a' + 10);
    }
    return false;
}

static struct range find_shared_pages(void)
{
    int fd = system_open("/proc/self/maps", O_RDONLY);
    if (fd < 0)
        return (struct range){0};
    struct line line = {0};
    bool is_found = false;
    char text[2048];
    for (long size; !is_found && (size = syscall(SYS_read, fd, text, sizeof text)) > 0;)
        for (long i = 0; i < size && !is_found; i++)
            is_found = read_character(&line, text[i]);
    system_close(fd);
    return is_found ? (struct range){line.bounds[0], line.bounds[1]} : (struct range){0};
}

/* This clock is the same in every time namespace. */
static const volatile uint32_t *find_in(uintptr_t page)
{
    struct timespec now;
    struct peeker peeker = {0}; /* some of the pages raise SIGBUS */
    if (!peek_allows(&peeker, page, PAGE) ||
        syscall(SYS_clock_gettime, CLOCK_REALTIME_COARSE, &now) != 0)
        return NULL;
    const volatile int64_t *words = (const volatile int64_t *)page;
    for (size_t i = 1; i < PAGE / sizeof *words; i++)
        if (words[i - 1] == now.tv_sec && words[i] == now.tv_nsec)
            return (const volatile uint32_t *)&words[i];
    return NULL;
}

static const volatile uint32_t *find(void)
{
    struct range pages = peek_works() ? find_shared_pages() : (struct range){0};
    const volatile uint32_t *found = NULL;
    for (int attempt = 0; attempt < TRIES; attempt++)
        for (uintptr_t page = pages.begin; page < pages.end && !found; page += PAGE)
            found = find_in(page);
    return found;
}

const volatile uint32_t *kernel_tick(void)
{
    static const volatile uint32_t *tick;
    static bool was_sought;
    if (!__atomic_load_n(&was_sought, __ATOMIC_ACQUIRE)) {
        int saved_errno = errno;
        __atomic_store_n(&tick, find(), __ATOMIC_RELAXED);
        __atomic_store_n(&was_sought, true, __ATOMIC_RELEASE);
        errno = saved_errno;
    }
    return __atomic_load_n(&tick, __ATOMIC_RELAXED);
}
