/* Preloaded, it makes each rank file take 20 ms to open for reading, as a busy file system would.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static int open_slowly(const char *path, int flags, va_list arguments)
{
    int (*real_open)(const char *, int, ...) =
        (int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open");
    if (strstr(path, "/rank-") && (flags & O_ACCMODE) == O_RDONLY)
        usleep(20000);
    return real_open(path, flags, flags & O_CREAT ? va_arg(arguments, mode_t) : 0);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int fd = open_slowly(path, flags, arguments);
    va_end(arguments);
    return fd;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
