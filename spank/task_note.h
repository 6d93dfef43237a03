/* Each task leaves an empty file in the spool as it starts, so that the watcher finds it even if it
 * loads no library. Its name has the task's number, its pid and the monotonic time. */
#ifndef SPANK_TASK_NOTE_H
#define SPANK_TASK_NOTE_H

#include "journal/ticks.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define TASK_NOTE_PREFIX "started-"

/* For the task's own process, as the user. */
static inline void task_note_write(const char *spool, unsigned task)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" TASK_NOTE_PREFIX "%u-%d-%lld", spool, task, getpid(),
             (long long)clock_ns(CLOCK_MONOTONIC));
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
}

#endif
