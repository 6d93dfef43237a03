/* Preloaded into `jobprof`, sends it SIGKILL just before a chosen change to a file. Only such
 * changes tell one moment of a kill from another, and a timer would seldom land between two of
 * them.
 *
 * The file that TRIPWIRE names holds "N PATTERN": the Nth call whose "name path" matches. Of the
 * processes that get so far, the one that renames that file to end in ".tripped" dies. */
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static char wire[PATH_MAX], line[256], *pattern;
static long calls_left;
static pid_t first_process;

__attribute__((constructor)) static void read_wire(void)
{
    const char *path = getenv("TRIPWIRE");
    snprintf(wire, sizeof wire, "%s", path ? path : "");
    unsetenv("TRIPWIRE");
    unsetenv("LD_PRELOAD");
    first_process = getpid();
    FILE *file = fopen(wire, "re");
    if (file && fgets(line, sizeof line, file))
        calls_left = strtol(line, &pattern, 10);
    if (file)
        fclose(file);
}

static void before(const char *call, const char *path)
{
    char text[PATH_MAX + 16];
    snprintf(text, sizeof text, " %s %s", call, path);
    if (calls_left <= 0 || fnmatch(pattern, text, 0) != 0 || --calls_left)
        return;
    snprintf(text, sizeof text, "%s.tripped", wire);
    if (NEXT(rename)(wire, text) < 0)
        return;
    /* `jobprof run` leaves the work to a child, and dies with it. */
    if (getppid() == first_process)
        kill(first_process, SIGKILL);
    raise(SIGKILL);
}

static void before_on(const char *call, int fd, const char *name)
{
    char own[32], target[PATH_MAX] = "", path[PATH_MAX];
    snprintf(own, sizeof own, "/proc/self/fd/%d", fd);
    if (calls_left > 0 && readlink(own, target, sizeof target - 1) > 0 &&
        snprintf(path, sizeof path, "%s%s%s", target, *name ? "/" : "", name) > 0)
        before(call, path);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    before_on("write", fd, "");
    return NEXT(pwrite)(fd, bytes, size, offset);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return pwrite(fd, bytes, size, offset);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    before_on("write", fd, "");
    return NEXT(write)(fd, bytes, size);
}

int fsync(int fd)
{
    before_on("sync", fd, "");
    return NEXT(fsync)(fd);
}

int rename(const char *from, const char *to)
{
    before("rename", to);
    return NEXT(rename)(from, to);
}

int link(const char *from, const char *to)
{
    before("link", to);
    return NEXT(link)(from, to);
}

int unlink(const char *path)
{
    before("remove", path);
    return NEXT(unlink)(path);
}

int unlinkat(int folder, const char *name, int flags)
{
    before_on("remove", folder, name);
    return NEXT(unlinkat)(folder, name, flags);
}

int rmdir(const char *path)
{
    before("remove", path);
    return NEXT(rmdir)(path);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
