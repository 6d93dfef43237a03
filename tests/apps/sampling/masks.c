/* Ways to change a thread's mask and handlers. The first argument names a case, which prints what
 * the program sees of its signals. Sampling must change none of that. */
#include "burn.h"

#include <aio.h>
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static atomic_int received[NSIG];
static atomic_bool is_over;

static void count(int number)
{
    received[number]++;
}

static bool can_be_caught(int number)
{
    return number != SIGKILL && number != SIGSTOP && (number <= SIGSYS || number >= SIGRTMIN);
}

static void catch_all(void)
{
    for (int number = 1; number < NSIG; number++)
        if (can_be_caught(number))
            signal(number, count);
}

static unsigned long raw_mask(int how, const void *mask)
{
    unsigned long before;
    syscall(SYS_rt_sigprocmask, how, mask, &before, sizeof before);
    return before;
}

static unsigned long bits_of(const sigset_t *set)
{
    unsigned long bits;
    memcpy(&bits, set, sizeof bits);
    return bits;
}

static int any_signal(unsigned *seed)
{
    int number = 1 + rand_r(seed) % (NSIG - 1);
    return rand_r(seed) % 2 ? SIGURG : can_be_caught(number) ? number : SIGUSR1;
}

/* Leaves the thread with this mask, by way of a full one that libc sets. */
static void jump_to_mask(const sigset_t *mask, bool by_context)
{
    static sigjmp_buf place;
    static ucontext_t context;
    volatile bool has_jumped = false;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (by_context)
        getcontext(&context);
    else
        sigsetjmp(place, 1);
    if (has_jumped)
        return;
    has_jumped = true;
    sigprocmask(SIG_SETMASK, &all, NULL);
    if (by_context)
        setcontext(&context);
    siglongjmp(place, 1);
}

static void change_mask(unsigned *seed)
{
    static const int hows[] = {SIG_BLOCK, SIG_UNBLOCK, SIG_SETMASK};
    sigset_t mask;
    (rand_r(seed) % 4 ? sigemptyset : sigfillset)(&mask);
    sigaddset(&mask, any_signal(seed));
    int how = hows[rand_r(seed) % 3], way = rand_r(seed) % 7;
    if (way < 2)
        pthread_sigmask(how, &mask, NULL);
    else if (way < 4)
        raw_mask(how, &mask);
    else if (way < 6)
        jump_to_mask(&mask, way == 4);
    else
        ppoll(NULL, 0, &(struct timespec){0}, &mask);
}

static void walk(unsigned seed)
{
    catch_all();
    for (int step = 0; step < 400; step++) {
        change_mask(&seed);
        for (double until = cpu_seconds() + 0.0004; cpu_seconds() < until;)
            for (int turn = 0; turn < 20000; turn++)
                STAY();
        int number = any_signal(&seed);
        syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), number);
        sigset_t mask, pending;
        sigprocmask(SIG_BLOCK, NULL, &mask);
        sigpending(&pending);
        printf("signal %d came %d times; mask %lx, raw %lx, pending %lx\n", number,
               received[number], bits_of(&mask), raw_mask(SIG_BLOCK, NULL), bits_of(&pending));
    }
}

static OWN_FRAME void *spin(void *unblocks)
{
    if (unblocks)
        raw_mask(SIG_SETMASK, &(unsigned long){0});
    while (!is_over)
        STAY();
    return NULL;
}

static OWN_FRAME void *work(void *unused)
{
    BURN(0.1);
    return unused;
}

static pthread_t start_with_all_blocked(void *(*routine)(void *), void *argument)
{
    sigset_t all, own;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    pthread_create(&thread, NULL, routine, argument);
    pthread_sigmask(SIG_SETMASK, &own, NULL);
    return thread;
}

/* As Go does, it sends no signal until the last has come. One that a sample swallowed would hang.
 */
static void volley(void)
{
    catch_all();
    pthread_t thread = start_with_all_blocked(spin, "");
    alarm(60);
    signal(SIGALRM, SIG_DFL);
    for (int sent = 1; sent <= 1000; sent++) {
        pthread_kill(thread, SIGURG);
        while (received[SIGURG] < sent)
            usleep(20);
    }
    is_over = true;
    pthread_join(thread, NULL);
    printf("%d came\n", received[SIGURG]);
}

static void blocked(void)
{
    pthread_join(start_with_all_blocked(work, NULL), NULL);
}

/* libc uses the sampler's signal for the first, and its neighbour for the second. */
static void set_ids_and_cancel(void)
{
    pthread_t thread = start_with_all_blocked(spin, NULL);
    alarm(60);
    int failures = 0;
    for (int i = 0; i < 30; i++)
        failures += setgid(getgid()) != 0;
    is_over = true;
    pthread_join(thread, NULL);
    void *result = NULL;
    pthread_create(&thread, NULL, (void *(*)(void *))(void (*)(void))pause, NULL);
    usleep(10000);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    printf("%d failures, cancelled %d\n", failures, result == PTHREAD_CANCELED);
    work(NULL);
}

static void raw_reset(void)
{
    const unsigned long usual[4] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, usual, NULL, sizeof *usual);
    work(NULL);
}

static void handler_by_dlsym(void)
{
    __typeof__(&signal) set = (__typeof__(&signal))dlsym(RTLD_NEXT, "signal");
    for (int number = 1; number < NSIG; number++)
        set(number, count);
    work(NULL);
    for (int number = 1; number < NSIG; number++)
        printf("%d ", received[number]);
}

static void ignore(union sigval value)
{
    (void)value;
}

static void libcs_timer_thread(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = ignore};
    printf("%d\n", timer_create(CLOCK_MONOTONIC, &event, &timer));
    work(NULL);
}

static void libcs_file_thread(void)
{
    static char byte;
    static struct aiocb request = {.aio_buf = &byte, .aio_nbytes = 1};
    printf("%d\n", aio_read(&request));
    work(NULL);
}

/* For long enough that a signal for each sample would overflow the queue. */
static void raw_block(void)
{
    unsigned long before = raw_mask(SIG_SETMASK, &(unsigned long){~0UL});
    BURN(0.3);
    raw_mask(SIG_SETMASK, &before);
    work(NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
#define CASE(name) {#name, name}
        CASE(volley),           CASE(blocked),   CASE(set_ids_and_cancel), CASE(libcs_timer_thread),
        CASE(handler_by_dlsym), CASE(raw_reset), CASE(libcs_file_thread),  CASE(raw_block)};
    if (argc > 2)
        walk((unsigned)strtoul(argv[2], NULL, 10));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    return 0;
}
