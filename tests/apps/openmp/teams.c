/* Things that OpenMP programs do, always with four threads. The argument names one.
 * Threads sleep for their work, so they need no cores, and print how long they really did. */
#include <jobprof.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#define NAMED __attribute__((noinline))

enum {
    THREADS = 4
};

static double worked[THREADS];
static long total;

static void work(int ms)
{
    double start = omp_get_wtime();
    usleep(1000 * ms);
    worked[omp_get_thread_num()] += omp_get_wtime() - start;
}

/* Each function prints after its region, or it could end in a tail call. */
static void print_work(void)
{
    for (int i = 0; i < THREADS; i++)
        printf("%f%c", worked[i], i + 1 < THREADS ? ' ' : '\n');
}

NAMED void uneven(void)
{
#pragma omp parallel
    {
        work(40 * (omp_get_thread_num() + 1));
#pragma omp barrier
#pragma omp for schedule(static, 1)
        for (int i = 0; i < THREADS; i++)
            work(40 * i);
#pragma omp master
        work(40);
    }
    print_work();
}

NAMED void half_serial(void)
{
    usleep(800000);
#pragma omp parallel
    work(400);
    print_work();
}

NAMED void tasks(void)
{
#pragma omp parallel
#pragma omp single nowait
    {
        for (int i = 0; i < 6; i++) {
#pragma omp task
            work(40);
        }
#pragma omp taskwait
#pragma omp taskloop grainsize(1)
        for (int i = 0; i < 2; i++)
            work(60);
#pragma omp task
        {
            JOBPROF_SCOPE("last");
            work(100);
        }
    }
    print_work();
}

NAMED void threaded_library(void)
{
#pragma omp parallel
    usleep(1000);
    fflush(stdout);
}

NAMED void region_in_task(void)
{
#pragma omp parallel
#pragma omp single nowait
    for (int i = 0; i < 8; i++) {
#pragma omp task
        threaded_library();
    }
    usleep(600000);
}

/* Each is perfectly balanced. */
NAMED void sizes(void)
{
    for (int threads = 1; threads <= THREADS; threads *= 2) {
#pragma omp parallel num_threads(threads)
        work(200);
    }
#pragma omp parallel if (total < 0)
#pragma omp parallel
    work(200);
    print_work();
}

#define PRAGMA(words) _Pragma(#words)
#define LOOP(name, ...)                                      \
    NAMED void name(void)                                    \
    {                                                        \
        PRAGMA(omp parallel for __VA_ARGS__)                 \
        for (long i = 0; i < 100; i++)                       \
            __atomic_add_fetch(&total, i, __ATOMIC_RELAXED); \
        puts(#name);                                         \
    }
LOOP(plain, schedule(static))
LOOP(dynamic, schedule(dynamic, 3))
LOOP(guided, schedule(guided))
LOOP(runtime, schedule(runtime))
LOOP(monotonic, schedule(monotonic : dynamic))
LOOP(alone, if (total < 0))

NAMED void sections(void)
{
#pragma omp parallel sections
    {
#pragma omp section
        __atomic_add_fetch(&total, 1, __ATOMIC_RELAXED);
#pragma omp section
        __atomic_add_fetch(&total, 2, __ATOMIC_RELAXED);
    }
    puts("sections");
}

NAMED void reductions(void)
{
    long sum = 0;
#pragma omp parallel reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 5;
    }
    printf("%ld\n", sum);
}

static void kinds(void)
{
    for (int i = 0; i < 3; i++)
        plain(), dynamic(), guided(), runtime(), monotonic(), alone(), sections(), reductions();
    printf("%ld\n", total);
}

NAMED void inner(void)
{
#pragma omp parallel num_threads(2)
    {
        JOBPROF_SCOPE("leaf");
    }
    puts("inner");
}

NAMED void outer(int nests)
{
#pragma omp parallel
    {
        JOBPROF_SCOPE("part");
        if (nests)
            inner();
    }
    puts("outer");
}

static void nesting(void)
{
    omp_set_max_active_levels(2);
    for (int i = 0; i < 3; i++) {
        JOBPROF_SCOPE(i % 2 ? "odd" : "even");
        outer(i % 2);
    }
}

/* As programs that are marked for LIKWID do. */
NAMED void spanning(void)
{
#pragma omp parallel
    jobprof_begin("span");
    puts("between");
#pragma omp parallel
    jobprof_end("span");
    puts("after");
}

NAMED void killed(void)
{
#pragma omp parallel
    {
        work(omp_get_thread_num() == 2 ? 300 : 0);
        if (omp_get_thread_num() == 2)
            raise(SIGKILL);
    }
    print_work();
}

NAMED void forks(void)
{
    plain();
    fflush(stdout);
    if (fork() == 0) {
        alone();
        _exit(0);
    }
    usleep(200000);
}

#ifdef WITH_MPI
/* Rank 1 has half the work of rank 0, and in both the threads have 1, 2, 3 and 4 parts. */
NAMED void hybrid(void)
{
    int rank, level;
    plain();
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel
    work((rank ? 150 : 300) * (omp_get_thread_num() + 1));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {
        {"uneven", uneven},
        {"half_serial", half_serial},
        {"tasks", tasks},
        {"kinds", kinds},
        {"nesting", nesting},
        {"spanning", spanning},
        {"killed", killed},
        {"forks", forks},
        {"region_in_task", region_in_task},
        {"sizes", sizes},
#ifdef WITH_MPI
        {"hybrid", hybrid},
#endif
    };
    omp_set_num_threads(THREADS);
    for (size_t i = 0; argc == 2 && i < sizeof habits / sizeof *habits; i++) {
        if (strcmp(argv[1], habits[i].name) == 0) {
            habits[i].run();
            return 0;
        }
    }
    return 2;
}
