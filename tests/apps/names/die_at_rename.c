/* Preloaded, it ends the process that is about to put a rank's file in place, as `ulimit -t` may.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
int rename(const char *from, const char *to)
{
    if (strstr(to, "/rank-") && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0)
        raise(SIGXCPU);
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
