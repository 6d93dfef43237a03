/* Preloaded, it makes a process's first rank file seem to take 16 s to write. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static time_t late_s;

int rename(const char *old, const char *new)
{
    if (strstr(new, "/rank-"))
        late_s = 16;
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (result == 0 && clock_id == CLOCK_MONOTONIC)
        tp->tv_sec += late_s;
    return result;
}
