/* Preloaded, it reports each copy and sync of data. With FAIL, copies fail as on an old kernel. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
ssize_t copy_file_range(int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags)
{
    if (getenv("FAIL")) {
        errno = ENOSYS;
        return -1;
    }
    ssize_t copied = syscall(SYS_copy_file_range, from, from_at, to, to_at, size, flags);
    dprintf(STDERR_FILENO, "process %d copied %zd\n", (int)getpid(), copied);
    return copied;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int fdatasync(int fd)
{
    dprintf(STDERR_FILENO, "process %d synced\n", (int)getpid());
    return (int)syscall(SYS_fdatasync, fd);
}
