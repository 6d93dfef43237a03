/* A time namespace adds an offset to CLOCK_MONOTONIC. A rank may be in another than those who watch
 * and seal it, and then takes the difference out of its readings. */
#ifndef JOURNAL_TIME_NAMESPACE_H
#define JOURNAL_TIME_NAMESPACE_H

#include "journal/system.h"
#include "journal/ticks.h"

#include <stdlib.h>
#include <string.h>

/* The file tells of the namespace that children get, which after unshare(2) is not our own. */
static inline int64_t time_namespace_offset_ns(void)
{
    char own[32] = "", childrens[32] = "", text[128] = "";
    syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/ns/time", own, sizeof own - 1);
    syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/ns/time_for_children", childrens,
            sizeof childrens - 1);
    int fd = strcmp(own, childrens) == 0 ? system_open("/proc/self/timens_offsets", O_RDONLY) : -1;
    if (fd < 0)
        return 0;
    syscall(SYS_read, fd, text, sizeof text - 1);
    system_close(fd);
    char *at = text + strcspn(text, " "); /* "monotonic SECONDS NANOSECONDS" */
    int64_t seconds = strtoll(at, &at, 10);
    return seconds * 1000000000 + strtoll(at, NULL, 10);
}

#endif
