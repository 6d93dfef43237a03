/* Preloaded, it stops the process once: just before it opens a path that holds $STOP_AT. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int open(const char *path, int flags, ...)
{
    static int stops;
    const char *part = getenv("STOP_AT");
    if (part && strstr(path, part) && !stops++)
        raise(SIGSTOP);
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return ((int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open"))(path, flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
