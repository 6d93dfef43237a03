/* File calls where a wrapper could do harm, or be misled. Each case prints what it has done. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static int shared;

static int create(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND, 0600);
    CHECK(fd >= 0);
    return fd;
}

static void put(int fd, size_t count)
{
    static const char bytes[64];
    CHECK(write(fd, bytes, count) == (ssize_t)count);
}

#define SHOW(call)                                       \
    do {                                                 \
        errno = EDOM;                                    \
        int is_failure = (long)(call) < 0;               \
        printf("%s: %d %d\n", #call, is_failure, errno); \
    } while (0)

static void errors(void)
{
    struct stat status;
    const char *volatile null = NULL, *volatile wild = (const char *)4096;
    char *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    static char endless[8192];
    memset(endless, 'x', sizeof endless - 1);
    memset(page, 'x', 4096);
    CHECK(mprotect(page + 4096, 4096, PROT_NONE) == 0);
    int fd;
    SHOW(fd = open("file", O_WRONLY | O_CREAT, 0600));
    SHOW(write(fd, "x", 1));
    SHOW(read(fd, page, 1));
    SHOW(write(fd, wild, 1));
    SHOW(write(-1, "x", 1));
    SHOW(write(123456, "x", 1));
    SHOW(fsync(fd));
    SHOW(stat("file", &status));
    SHOW(stat("no/such/file", &status));
    SHOW(stat("", &status));
    SHOW(stat(null, &status)); /* NOLINT(clang-analyzer-core.NonNullParamChecker) */
    SHOW(open(wild, O_RDONLY));
    SHOW(open(page + 4000, O_RDONLY));
    SHOW(open(endless, O_RDONLY));
    SHOW(open(endless + 7000, O_RDONLY));
    SHOW(openat(99, "file", O_RDONLY));
    memcpy(page, "file", 5);
    SHOW(access(page, F_OK));
    CHECK(munmap(page, 4096) == 0);
    SHOW(access(page, F_OK));
    SHOW(close(fd));
    SHOW(close(fd));
}

static void on_tick(int number)
{
    (void)number;
    int saved_errno = errno;
    put(shared, 1);
    int fd = create("in_handler");
    put(fd, 1);
    close(fd);
    errno = saved_errno;
}

/* New names keep the library busy with its lock as the signals come. */
static void signals(void)
{
    struct stat status;
    static char stack[16 << 10];
    shared = create("shared");
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    sigaction(SIGALRM,
              &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART | SA_ONSTACK},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int i = 0; i < 30000; i++) {
        char path[32];
        snprintf(path, sizeof path, "missing-%d", i);
        put(shared, 1);
        CHECK(stat(path, &status) < 0);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static void *write_much(void *unused)
{
    for (int i = 0; i < 5000; i++)
        put(shared, 2);
    return unused;
}

static void *write_once(void *unused)
{
    put(shared, 2);
    return unused;
}

static void threads(void)
{
    pthread_t ids[4];
    shared = create("shared");
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&ids[i], NULL, write_much, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(ids[i], NULL);
    for (int i = 0; i < 2000; i++)
        CHECK(pthread_create(ids, NULL, write_once, NULL) == 0 && pthread_join(*ids, NULL) == 0);
}

static void say(void *text)
{
    puts(text);
}

static void *open_fifo(void *unused)
{
    pthread_cleanup_push(say, "cleaned up");
    open("fifo", O_RDONLY);
    pthread_cleanup_pop(0);
    return unused;
}

static void *write_once_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    put(shared, 1);
    return unused;
}

static void cancels(void)
{
    void *(*routines[])(void *) = {open_fifo, write_once_cancelled};
    unlink("fifo");
    CHECK(mkfifo("fifo", 0600) == 0);
    shared = create("shared");
    for (int i = 0; i < 2; i++) {
        pthread_t id;
        void *result;
        CHECK(pthread_create(&id, NULL, routines[i], NULL) == 0);
        usleep(20000);
        pthread_cancel(id);
        CHECK(pthread_join(id, &result) == 0 && result == PTHREAD_CANCELED);
    }
    put(shared, 5);
    fflush(stdout);
    raise(SIGKILL);
}

/* NOLINTBEGIN(clang-analyzer-unix.Vfork, clang-analyzer-security.insecureAPI.vfork) */
static void vforks(void)
{
    int own = create("own"), childs = create("childs");
    put(own, 1);
    for (int i = 0; i < 20; i++) {
        if (vfork() == 0) {
            dup2(childs, own);
            put(own, 10);
            close(childs);
            put(create("childs"), 10);
            CHECK(chdir("/") == 0 && access("own", F_OK) < 0);
            _exit(0);
        }
        wait(NULL);
        put(own, 1);
        CHECK(close(create("own")) == 0);
    }
}
/* NOLINTEND(clang-analyzer-unix.Vfork, clang-analyzer-security.insecureAPI.vfork) */

/* As Go's and Rust's runtimes may make one. */
static long past_libc(long number, long a, long b, long c, long d)
{
#ifdef __x86_64__
    register long fourth __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
#else
    return syscall(number, a, b, c, d);
#endif
}

static void closes_unseen(void)
{
    int ends[2], fd = create("old");
    put(fd, 1);
    syscall(SYS_close, fd);
    CHECK(syscall(SYS_openat, AT_FDCWD, "new", O_WRONLY | O_CREAT, 0600) == fd);
    put(fd, 10);

    int other = create("old");
    put(other, 1);
    past_libc(SYS_close, fd, 0, 0, 0);
    past_libc(SYS_close, other, 0, 0, 0);
    CHECK(pipe(ends) == 0 && ends[1] == other);
    put(other, 50);

    put(fd = create("old"), 1);
    past_libc(SYS_close, fd, 0, 0, 0);
    CHECK(past_libc(SYS_openat, AT_FDCWD, (long)"new", O_WRONLY, 0) == fd);
    usleep(10000);
    put(fd, 10);
}

static ssize_t (*libc_write)(FILE *, const void *, ssize_t);

static ssize_t tools_write(FILE *stream, const void *bytes, ssize_t count)
{
    put(shared, 1);
    return libc_write(stream, bytes, count);
}

static void takes_stdio(void)
{
    void **entry = (void **)dlsym(RTLD_DEFAULT, "_IO_file_jumps") + 15;
    CHECK(mprotect((void *)((uintptr_t)entry & -(uintptr_t)getpagesize()), 1,
                   PROT_READ | PROT_WRITE) == 0);
    libc_write = *entry;
    *entry = tools_write;
    shared = create("shared");
    FILE *file = fopen("text", "w");
    CHECK(file && fputs("text", file) >= 0 && fclose(file) == 0 && *entry == tools_write);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"errors", errors},          {"signals", signals},
                 {"threads", threads},        {"cancels", cancels},
                 {"vforks", vforks},          {"closes_unseen", closes_unseen},
                 {"takes_stdio", takes_stdio}};
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
