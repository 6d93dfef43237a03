/* Loops of empty polls under Open MPI, each in a region of its name. The arguments choose
 * them. For each it prints its name, its polls, and by its own clock the seconds of the work that
 * it planted inside polls and between them. */
#include <dlfcn.h>
#include <jobprof.h>
#include <mpi.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define LOOP_S 0.25

static volatile sig_atomic_t is_over;
static MPI_Request unanswered, others[3];
static long polls;
static double inside_s, between_s, next_poll_s;
static int dies_in_next_poll, jumps_from_next_poll;
static jmp_buf landing;

static double now_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Returns how long it took. The CPU's clock is too slow for short work. */
static double compute(double seconds)
{
    clockid_t clock = seconds > 100e-6 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    double began = now_s(CLOCK_MONOTONIC);
    for (double until = now_s(clock) + seconds; now_s(clock) < until;)
        for (volatile int i = 0; clock != CLOCK_MONOTONIC && i < 10000; i++)
            ;
    return now_s(CLOCK_MONOTONIC) - began;
}

static int make_progress(void)
{
    if (next_poll_s > 0)
        inside_s += compute(next_poll_s);
    next_poll_s = 0;
    if (dies_in_next_poll)
        raise(SIGKILL);
    if (jumps_from_next_poll)
        longjmp(landing, 1);
    return 0;
}

static inline void test(void)
{
    int flag;
    polls++;
    MPI_Test(&unanswered, &flag, MPI_STATUS_IGNORE);
}

static inline void probe(void)
{
    int flag;
    polls++;
    MPI_Iprobe(0, 2, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

#define LOOP(name, body)   \
    static void name(void) \
    {                      \
        while (!is_over) { \
            body;          \
        }                  \
    }

static inline void test_others(void)
{
    int flag;
    for (int i = 0; i < 3; i++, polls++)
        MPI_Test(&others[i], &flag, MPI_STATUS_IGNORE);
}

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

/* A chain of multiplications, and no clock. */
static inline void compute_briefly(void)
{
    static volatile double value = 1;
    for (int i = 0; i < 100; i++)
        value = value * 0.999 + 0.001;
}

/* These only wait. */
LOOP(spins, test())
LOOP(spins_in_two, test(); probe())
LOOP(spins_over_nulls, test(); test_others())
LOOP(watches_the_time, test(); if (MPI_Wtime() < 0) break)
LOOP(yields, probe(); sched_yield())
LOOP(sleeps, probe(); nap())
LOOP(backs_off, test(); if (polls % 3000 == 0) nap())

/* These work. */
LOOP(overlaps, test(); between_s += compute(50e-6))
LOOP(overlaps_finely, next_poll_s = 1e-6; test(); between_s += compute(2e-6))
LOOP(works_and_sleeps, test(); between_s += compute(1e-3); nap())
LOOP(works_briefly, test(); compute_briefly())

/* In these, something long comes amid untimed polls. */
LOOP(long_gaps, test(); if (polls % 100003 == 0) between_s += compute(30e-3))
LOOP(middling_gaps, test(); if (polls % 5003 == 0) between_s += compute(0.5e-3))
LOOP(long_polls, next_poll_s = polls % 20011 == 20010 ? 30e-3 : 0; test();
     between_s += compute(0.5e-6))
LOOP(middling_polls, next_poll_s = polls % 1009 == 1008 ? 0.5e-3 : 0; test();
     between_s += compute(0.5e-6))

static void dies(void)
{
    while (polls < 10007)
        test();
    next_poll_s = LOOP_S;
    dies_in_next_poll = 1;
    test();
}

static void jumps_out(void)
{
    setjmp(landing);
    while (polls < 50000) {
        jumps_from_next_poll = polls % 10007 == 10006;
        test();
    }
}

/* Rank 0 works, and rank 1 waits for it. */
static void waits_for_rank_0(void)
{
    int rank, flag = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        between_s = compute(4 * LOOP_S);
        MPI_Send(NULL, 0, MPI_BYTE, 1, 3, MPI_COMM_WORLD);
        return;
    }
    while (MPI_Iprobe(0, 3, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE) == MPI_SUCCESS && !flag)
        nap();
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

#define NAMED(loop) \
    {               \
#loop, loop \
    }
static const struct {
    const char *name;
    void (*run)(void);
} loops[] = {NAMED(spins),
             NAMED(spins_in_two),
             NAMED(spins_over_nulls),
             NAMED(watches_the_time),
             NAMED(yields),
             NAMED(sleeps),
             NAMED(backs_off),
             NAMED(overlaps),
             NAMED(overlaps_finely),
             NAMED(works_and_sleeps),
             NAMED(works_briefly),
             NAMED(long_gaps),
             NAMED(middling_gaps),
             NAMED(long_polls),
             NAMED(middling_polls),
             NAMED(dies),
             NAMED(jumps_out),
             NAMED(waits_for_rank_0)};

static void end_loop(int number)
{
    (void)number;
    is_over = 1;
}

static void run(const char *name, void (*loop)(void))
{
    polls = 0;
    inside_s = between_s = 0;
    is_over = 0;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = (long)(LOOP_S * 1e6)}, NULL);
    jobprof_begin(name);
    loop();
    jobprof_end(name);
    printf("%s %ld %f %f\n", name, polls, inside_s, between_s);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int (*call_in_polls)(int (*)(void)) =
        (int (*)(int (*)(void)))dlsym(RTLD_DEFAULT, "opal_progress_register");
    if (!call_in_polls || call_in_polls(make_progress) != 0)
        return 1;
    signal(SIGALRM, end_loop);
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 7, MPI_COMM_SELF, &unanswered);
    others[0] = others[1] = others[2] = MPI_REQUEST_NULL;
    for (int i = 1; i < argc; i++)
        for (size_t j = 0; j < sizeof loops / sizeof *loops; j++)
            if (strcmp(argv[i], loops[j].name) == 0)
                run(loops[j].name, loops[j].run);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 7, MPI_COMM_SELF);
    MPI_Wait(&unanswered, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
