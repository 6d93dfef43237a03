/* Call paths with known times. The argument names a case. Tests find lines by their comments. */
#include "burn.h"

#include <jobprof.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void inlined(void)
{
    BURN(0.1); /* in inlined */
}

OWN_FRAME static void heavy(void)
{
    BURN(0.3); /* in heavy */
}

OWN_FRAME static void light(void)
{
    inlined(); /* calls inlined */
}

OWN_FRAME static void split(void)
{
    for (int i = 0; i < 3; i++) {
        heavy(); /* calls heavy */
        light();
    }
    STAY();
}

OWN_FRAME static void regions(void)
{
    jobprof_begin("outer");
    light();
    jobprof_begin("inner");
    heavy();
    jobprof_end("inner");
    jobprof_end("outer");
    jobprof_pause();
    heavy();
    jobprof_resume();
}

OWN_FRAME static void *deaf_thread(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV); /* the stand-in for counters needs it */
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    BURN(0.2);
    return unused;
}

OWN_FRAME static int standard_thread(void *unused)
{
    (void)unused;
    BURN(0.3);
    return 7;
}

OWN_FRAME static void threads(void)
{
    pthread_t deaf;
    thrd_t standard;
    int result = 0;
    jobprof_begin("team");
    pthread_create(&deaf, NULL, deaf_thread, NULL);
    if (thrd_create(&standard, standard_thread, NULL) == thrd_success)
        thrd_join(standard, &result);
    pthread_join(deaf, NULL);
    jobprof_end("team");
    printf("%d\n", result);
}

OWN_FRAME static void forked(void)
{
    light();
    if (fork() == 0) {
        heavy();
        _exit(0);
    }
    wait(NULL);
    STAY();
}

OWN_FRAME static void killed(void)
{
    heavy();
    raise(SIGKILL);
}

OWN_FRAME static void asleep(void)
{
    heavy();
    usleep(300000);
    light();
    STAY();
}

OWN_FRAME static void handler(int number)
{
    (void)number;
    BURN(0.1);
}

/* Its frame is described by expressions. */
OWN_FRAME static void realigned(size_t size)
{
    _Alignas(256) volatile char aligned[256];
    volatile char varying[size];
    aligned[0] = varying[0] = 0;
    raise(SIGUSR1);
    aligned[1] = varying[1] = 0;
    (void)aligned[0], (void)varying[0];
}

OWN_FRAME static void awkward(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    realigned((size_t)getpid() % 64 + 2);
    STAY();
}

OWN_FRAME static void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        BURN(0.1);
    STAY();
}

/* It has no call frame information, and no size. */
void bare_loop(long turns);
#if defined(__x86_64__)
__asm__(".text; .globl bare_loop; bare_loop: push %rax; 1: dec %rdi; jnz 1b; pop %rax; ret");
#else
__asm__(".text; .globl bare_loop; bare_loop: subs x0, x0, 1; b.ne bare_loop; ret");
#endif

OWN_FRAME static void partial(void)
{
    recurse(100);
    recurse(2000);
    for (double until = cpu_seconds() + 0.1; cpu_seconds() < until;)
        bare_loop(1000000);
}

OWN_FRAME static void branch(unsigned long way, int depth)
{
    if (!depth)
        BURN(0.0002);
    else if (way & 1)
        branch(way >> 1, depth - 1);
    else
        branch(way >> 1, depth - 1), getppid();
    STAY();
}

/* No two samples have one path. */
OWN_FRAME static void countless(void)
{
    for (unsigned long way = 1; cpu_seconds() < 1; way *= 6364136223846793005UL)
        branch(way >> 24, 40);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"split", split},     {"regions", regions}, {"threads", threads},
                 {"forked", forked},   {"killed", killed},   {"asleep", asleep},
                 {"awkward", awkward}, {"partial", partial}, {"countless", countless},
                 {"heavy", heavy},     {"light", light}};
    for (int word = 1; word < argc; word++)
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
            if (strcmp(argv[word], cases[i].name) == 0)
                cases[i].run();
    return 0;
}
