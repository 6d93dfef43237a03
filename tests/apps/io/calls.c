/* Calls on files whose counts are known. Each case works in the current folder. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static char bytes[1 << 16];
/* Unknown to the compiler, so that it calls the fortified forms. */
static volatile size_t hundred = 100;
static volatile int read_only = O_RDONLY;

static int create(const char *path, int flags)
{
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | flags, 0600);
    CHECK(fd >= 0);
    return fd;
}

static void posix(void)
{
    struct iovec two[] = {{bytes, 10}, {bytes, 20}};
    struct stat status;
    CHECK(mkdir("data", 0700) == 0);
    int folder = open("data", O_RDONLY | O_DIRECTORY), fd = create("data/a", 0);
    for (int i = 0; i < 300; i++)
        CHECK(write(fd, bytes, 1000) == 1000);
    CHECK(pwrite(fd, bytes, 5000, 7) > 0 && writev(fd, two, 2) > 0 && pwritev(fd, two, 2, 0) > 0);
    CHECK(pwritev2(fd, two, 2, -1, 0) > 0 && fsync(fd) == 0 && fdatasync(fd) == 0);
    int copy = dup(fd), high = fcntl(fd, F_DUPFD, 500);
    CHECK(write(copy, bytes, 3) > 0 && write(high, bytes, 4) > 0 && dup2(fd, 77) == 77);
    CHECK(write(77, bytes, 5) > 0 && close(fd) == 0 && rename("data/a", "data/a") == 0);

    fd = openat(folder, "a", read_only);
    CHECK(read(fd, bytes, hundred) > 0 && pread(fd, bytes, hundred, 9) > 0);
    CHECK(readv(fd, two, 2) > 0 && preadv(fd, two, 2, 1) > 0 && preadv2(fd, two, 2, 1, 0) > 0);
    CHECK(fchdir(folder) == 0);
    int target = creat("b", 0600);
    CHECK(sendfile(target, fd, NULL, 700) == 700);
    CHECK(copy_file_range(fd, NULL, target, NULL, 800, 0) == 800 && chdir("..") == 0);
    CHECK(stat("data/none", &status) < 0 && access("data/none", F_OK) < 0);
    CHECK(open("data/none", read_only) < 0 && fstatat(folder, "none", &status, 0) < 0);
    CHECK(lstat("./data//none", &status) < 0 && unlink("data/none") < 0);
    CHECK(!opendir("data/none") && !fopen("data/none", "r"));
}

static void streams(void)
{
    CHECK(mkdir("data", 0700) == 0 && setlocale(LC_ALL, "C.UTF-8"));
    FILE *file = fopen("data/narrow", "w+"), *wide = fopen("data/wide", "w");
    CHECK(file && wide);
    for (int i = 0; i < 5000; i++) {
        fprintf(file, "%d\n", i);
        putc_unlocked('x', file);
        fwprintf(wide, L"%d\u00e9\n", i);
    }
    fwrite(bytes, 1, sizeof bytes, file);
    rewind(file);
    while (fgets(bytes, (int)hundred, file)) {
    }
    CHECK(fclose(file) == 0 && fclose(wide) == 0 && freopen("data/out", "w", stdout));
    puts("written only as the program ends");
}

static void patterns(void)
{
    int in_order = create("in_order", 0), jumping = create("jumping", 0);
    int synced = create("synced", O_DSYNC), mapped = create("mapped", 0);
    for (int i = 0; i < 50; i++) {
        CHECK(write(in_order, bytes, 4096) > 0 && lseek(in_order, 0, SEEK_CUR) > 0);
        CHECK(pwrite(jumping, bytes, 10, (50L - i) * 100) > 0);
    }
    CHECK(write(synced, bytes, 1) > 0 && write(synced, bytes, 1) > 0);
    CHECK(ftruncate(mapped, 8192) == 0);
    CHECK(mmap(NULL, 8192, PROT_READ, MAP_SHARED, mapped, 0) != MAP_FAILED);
}

static void no_files(void)
{
    int ends[2], pair[2];
    CHECK(pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    CHECK(write(ends[1], bytes, 9) > 0 && read(ends[0], bytes, 9) > 0);
    CHECK(write(pair[1], bytes, 9) > 0 && read(pair[0], bytes, 9) > 0);
    CHECK(symlink("/proc/self/status", "status") == 0 && mkfifo("fifo", 0600) == 0);
    const char *paths[] = {"/proc/self/status", "/sys/devices/system/cpu/online", "/dev/zero",
                           "status"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        CHECK(read(open(paths[i], O_RDONLY), bytes, 9) > 0);
    int fifo = open("fifo", O_RDWR), memory = memfd_create("memory", 0);
    CHECK(write(fifo, bytes, 9) > 0 && read(fifo, bytes, 9) > 0 && write(memory, bytes, 9) > 0);
}

/* Many cheap files, with a costly one before them and one that stays open throughout. */
static void many(long count)
{
    int costly = create("costly", 0), log = create("log", 0);
    for (int i = 0; i < 2000; i++)
        CHECK(pwrite(costly, bytes, sizeof bytes, 0) > 0);
    CHECK(close(costly) == 0 && mkdir("run7", 0700) == 0);
    for (long i = 0; i < count; i++) {
        char path[64];
        snprintf(path, sizeof path, "run7/out-%ld.dat", i);
        int fd = create(path, 0);
        CHECK(write(fd, bytes, 3) == 3 && close(fd) == 0 && unlink(path) == 0);
        if (i % 1000 == 0)
            CHECK(write(log, bytes, 1) == 1);
    }
    int late = create("late", 0);
    CHECK(write(late, bytes, 7) == 7);
}

/* Children that each outgrow the commons, with files that no other has. */
static void busy_children(long count)
{
    for (long child = 0; child < count; child++) {
        if (fork() == 0) {
            for (int i = 0; i < 30; i++) {
                char path[64];
                snprintf(path, sizeof path, "part-%ld-%d", child, i);
                int fd = create(path, 0);
                CHECK(write(fd, bytes, 5) == 5 && close(fd) == 0 && unlink(path) == 0);
            }
            _exit(0);
        }
        int status;
        CHECK(wait(&status) > 0 && status == 0);
    }
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(name, "posix") == 0)
        posix();
    else if (strcmp(name, "streams") == 0)
        streams();
    else if (strcmp(name, "patterns") == 0)
        patterns();
    else if (strcmp(name, "no_files") == 0)
        no_files();
    else if (strcmp(name, "many") == 0)
        many(count);
    else if (strcmp(name, "busy_children") == 0)
        busy_children(count);
    else if (strcmp(name, "runs_a_command") == 0)
        return system("cat /etc/passwd >copy") || usleep(200000);
    else
        return 2;
    return 0;
}
