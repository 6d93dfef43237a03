/* Sleeps, long enough for the stack to be walked, where a walk could do harm. The first argument
 * names the place. With -DLIBRARY, a library whose constructor sleeps. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile int naps;

static KEPT void nap(void)
{
    errno = EDOM;
    nanosleep(&(struct timespec){.tv_nsec = 120000000}, NULL);
    naps += errno == EDOM;
}

#ifdef LIBRARY
static __attribute__((constructor)) void in_constructor(void)
{
    nap();
    naps++;
}
#else

void *__libc_malloc(size_t size);

static volatile int naps_in_malloc, is_in_malloc;

void *malloc(size_t size)
{
    if (is_in_malloc)
        abort();
    if (naps_in_malloc) {
        is_in_malloc = 1;
        nap();
        is_in_malloc = 0;
    }
    return __libc_malloc(size);
}

static KEPT void in_malloc(void)
{
    naps_in_malloc = 1;
    void *volatile memory = malloc(1);
    naps_in_malloc = 0;
    free(memory);
}

static KEPT void handle(int number)
{
    nap();
    naps += number;
}

static KEPT void in_handler(void)
{
    static char stack[1 << 16];
    sigset_t mask;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    naps += sigismember(&mask, SIGTERM);
}

static KEPT void coroutine(void)
{
    nap();
    naps++;
}

/* It has 3 KiB, above a guard page. The program is linked with -z now. */
static KEPT void on_small_stack(void)
{
    static ucontext_t outer, inner;
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory, page, PROT_NONE);
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = memory + page, .ss_size = 3072};
    inner.uc_link = &outer;
    makecontext(&inner, coroutine, 0);
    swapcontext(&outer, &inner);
}

static KEPT void in_loader(void)
{
    naps += dlopen("./harm.so", RTLD_NOW) != NULL;
}

static volatile int is_held, is_over;

static int hold(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    for (is_held = 1; !is_over;)
        sched_yield();
    return 1;
}

static void *hold_loader(void *unused)
{
    dl_iterate_phdr(hold, unused);
    return unused;
}

static KEPT void beside_held_loader(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, hold_loader, NULL);
    while (!is_held)
        sched_yield();
    nap();
    is_over = 1;
    pthread_join(thread, NULL);
}

static KEPT void in_child(void)
{
    nap();
    _exit(0);
}

/* Enough of them, in turns, that most are added up before the end. */
static KEPT void in_children(void)
{
    nap();
    for (int turn = 0; turn < 3; turn++) {
        for (int i = 0; i < 40; i++)
            if (fork() == 0)
                in_child();
        while (wait(NULL) > 0)
            naps++;
    }
}

static sigjmp_buf escape;

static void jump(int number)
{
    siglongjmp(escape, number);
}

static KEPT void left_by_jump(void)
{
    signal(SIGALRM, jump);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    if (!sigsetjmp(escape, 1))
        sleep(100);
    while (clock() < CLOCKS_PER_SEC / 2)
        ;
}

static KEPT void until_killed(void)
{
    for (int i = 0; i < 100; i++)
        usleep(100);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 500000}, NULL);
    naps += (int)sleep(100); /* for good */
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } places[] = {{"in_malloc", in_malloc},
                  {"in_handler", in_handler},
                  {"on_small_stack", on_small_stack},
                  {"in_loader", in_loader},
                  {"in_children", in_children},
                  {"left_by_jump", left_by_jump},
                  {"beside_held_loader", beside_held_loader},
                  {"until_killed", until_killed}};
    for (size_t i = 0; argc > 1 && i < sizeof places / sizeof *places; i++)
        if (strcmp(argv[1], places[i].name) == 0)
            places[i].run();
    printf("%d\n", naps);
    return 0;
}
#endif
