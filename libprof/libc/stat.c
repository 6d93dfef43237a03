/* glibc has had these as symbols only since 2.33. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */

int fstatat(int at, const char *path, struct stat *status, int flags)
{
    return (int)syscall(SYS_newfstatat, at, path, status, flags);
}

int fstat(int fd, struct stat *status)
{
    return (int)syscall(SYS_fstat, fd, status);
}

int stat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, path, status, 0);
}

int lstat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
