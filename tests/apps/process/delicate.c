/* Ordinary calls on files and sleeps, made where a wrapper has little freedom. Each case prints
 * what a profiler must not change. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static atomic_bool is_over;
static sigjmp_buf way_out;

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void every(long microseconds, void (*handler)(int))
{
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void run_thread(void *(*routine)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, routine, NULL);
    pthread_join(thread, NULL);
}

static void *write_a_file(void *unused)
{
    int fd = open("file", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write(fd, "x", 1) != 1 || fsync(fd) != 0 || close(fd) != 0)
        abort();
    return unused;
}

static void jump(int signal)
{
    siglongjmp(way_out, signal);
}

/* A timeout in the old style. */
static void jumps(void)
{
    static volatile int count;
    static volatile unsigned number;
    if (!sigsetjmp(way_out, 1))
        every(200, jump);
    for (count++; count < 1500; number++) {
        char name[] = "none-......";
        for (unsigned i = 0; i < 6; i++)
            name[5 + i] = (char)('a' + (number >> 4 * i & 15));
        if (access(name, F_OK) == 0)
            abort();
    }
    every(0, SIG_IGN);
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
    printf("can be cancelled: %d, lowest descriptor: %d\n", state == PTHREAD_CANCEL_ENABLE, dup(0));
    fflush(stdout);
    signal(SIGALRM, SIG_DFL);
    alarm(20);
    run_thread(write_a_file);
}

static void *doze(void *unused)
{
    while (!is_over)
        usleep(4000);
    return unused;
}

/* The other threads only sleep, so every descriptor is this one's to choose. */
static void *redirect(void *unused)
{
    int null = open("/dev/null", O_RDONLY), astray = 0, lost = 0;
    for (double end = seconds() + 1; seconds() < end;) {
        close(0);
        int fd = dup(null);
        astray += fd != 0;
        if (fd != 0) {
            close(fd);
            while (dup2(null, 0) != 0) {
            }
        }
        lost += dup2(null, null + 1) < 0 || fcntl(null + 1, F_GETFD) != 0;
        close(null + 1);
    }
    printf("astray: %d, lost: %d\n", astray, lost);
    is_over = true;
    return unused;
}

static void redirects(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, redirect, NULL);
    doze(NULL);
    pthread_join(thread, NULL);
}

static void use_files(int signal)
{
    write_a_file(NULL);
    if (access("none", F_OK) == 0)
        exit(signal);
    nanosleep(&(struct timespec){0, 60000000}, NULL);
}

static void do_nothing(int signal)
{
    (void)signal;
}

static size_t depth_of(void (*handler)(int))
{
    static char stack[64 << 10];
    memset(stack, 'x', sizeof stack);
    sigaltstack(&(stack_t){stack, 0, sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    return sizeof stack - strspn(stack, "x");
}

/* A crash handler writes its report from a stack that has 4 KiB to spare. Link with -z now. */
static void small_stack(void)
{
    size_t size = depth_of(do_nothing) + 4096, page = (size_t)getpagesize();
    char *stack = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    mprotect(stack, page, PROT_NONE);
    sigaltstack(&(stack_t){stack + page, 0, size}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = use_files, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    puts("survived");
}

#define ALLOW(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

static void confine(bool by_prctl, unsigned otherwise)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  ALLOW(openat),
                                  ALLOW(write),
                                  ALLOW(fsync),
                                  ALLOW(close),
                                  ALLOW(clock_nanosleep),
                                  ALLOW(nanosleep),
                                  ALLOW(exit_group),
                                  BPF_STMT(BPF_RET, otherwise)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    puts("confined");
    fflush(stdout);
    write_a_file(NULL);
    prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
    if (by_prctl)
        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter);
    else
        syscall(SYS_seccomp, (long)SECCOMP_SET_MODE_FILTER, 0L, &filter);
    usleep(30000);
    write_a_file(NULL);
    puts("survived");
}

static void filter_by_prctl(void)
{
    confine(true, SECCOMP_RET_TRAP);
}

static void filter_by_seccomp(void)
{
    confine(false, SECCOMP_RET_TRAP);
}

static void mild_filter(void)
{
    confine(false, SECCOMP_RET_ALLOW);
}

/* With no position-independent code, the function's address is then one in the program. */
static void takes_dlopen(void)
{
    void *(*volatile load)(const char *, int) = dlopen;
    printf("%d\n", load("libm.so.6", RTLD_NOW) != NULL);
}

static void *write_files(void *name)
{
    for (int i = 0; i < 2000; i++) {
        char path[64];
        snprintf(path, sizeof path, "%s-%d", (char *)name, i % 300);
        int fd = open(path, O_WRONLY | O_CREAT, 0600);
        if (write(fd, "x", 1) != 1 || close(fd) != 0)
            abort();
        if (i % 100 == 0)
            usleep(2000);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t other;
    pthread_create(&other, NULL, write_files, "a");
    write_files("b");
    pthread_join(other, NULL);
}

static int count_failed_children(void)
{
    int failed = 0;
    for (int status; wait(&status) > 0;)
        failed += status != 0;
    return failed;
}

static int write_and_exit(void *name)
{
    write_files(name);
    _exit(0);
}

__attribute__((weak)) pid_t _Fork(void); /* NOLINT(readability-redundant-declaration) */

/* No fork handler runs in these children. */
static void raw_forks(void)
{
    static _Alignas(16) char stack[256 << 10];
    write_a_file(NULL);
    if (syscall(SYS_clone, (long)SIGCHLD, 0L, 0L, 0L, 0L) == 0)
        write_and_exit("raw");
    if ((_Fork ? _Fork() : fork()) == 0)
        write_and_exit("bare");
    clone(write_and_exit, stack + sizeof stack, SIGCHLD, "cloned");
    write_files("own");
    printf("%d\n", count_failed_children());
}

/* Now and then, one of them adds up the journals of the others. */
static void trapping_children(void)
{
    int failed = 0;
    for (int i = 0; i < 200; i++) {
        if (fork() == 0) {
            feclearexcept(FE_ALL_EXCEPT);
            feenableexcept(FE_ALL_EXCEPT);
            usleep(1);
            _exit(fetestexcept(FE_ALL_EXCEPT));
        }
        failed += count_failed_children();
    }
    printf("%d\n", failed);
}

static void link_in_place(void)
{
    char path[] = "link\0...........................";
    unlink("old");
    if (symlink("elsewhere", "old") == 0 && rename("old", path) == 0)
        printf("%zd %s\n", readlink(path, path, sizeof path - 1), path);
}

int main(int count, char **arguments)
{
#define CASE(name)                                     \
    if (count > 1 && strcmp(arguments[1], #name) == 0) \
    name()
    CASE(jumps);
    CASE(redirects);
    CASE(small_stack);
    CASE(filter_by_prctl);
    CASE(filter_by_seccomp);
    CASE(mild_filter);
    CASE(takes_dlopen);
    CASE(threads);
    CASE(raw_forks);
    CASE(trapping_children);
    CASE(link_in_place);
    return 0;
}
