/* How a task ended and what it used, as its parent tells the sealer; see spool/manifest.h. */
#ifndef SPANK_EXIT_LINE_H
#define SPANK_EXIT_LINE_H

#include "journal/ticks.h"

#include <stdio.h>
#include <sys/resource.h>

enum {
    EXIT_LINE_BYTES = 128
};

static inline long long microseconds_between(struct timeval before, struct timeval after)
{
    return (after.tv_sec - before.tv_sec) * 1000000LL + after.tv_usec - before.tv_usec;
}

/* The usages are those of the parent's children, before and after it waited for this one. */
static inline void exit_line_write(char line[EXIT_LINE_BYTES], unsigned task, int pid, int status,
                                   const struct rusage *before, const struct rusage *after)
{
    snprintf(line, EXIT_LINE_BYTES, "%u:%d:%d:%lld:%lld:%lld:%ld", task, pid, status,
             (long long)clock_ns(CLOCK_MONOTONIC),
             microseconds_between(before->ru_utime, after->ru_utime),
             microseconds_between(before->ru_stime, after->ru_stime),
             after->ru_maxrss > before->ru_maxrss ? after->ru_maxrss : 0);
}

#endif
