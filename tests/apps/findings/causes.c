/* A program with no MPI that loses its time to the cause which its argument names, or to none.
 * Each mode goes on for RUN_S by the clock. It then prints what it measured itself: the elapsed
 * time, and its user and system time. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#define RUN_S 1.1
#define NAMED __attribute__((noinline))

enum {
    THREADS = 4,
    PAGE = 4096,
};

static double start;
static char block[1 << 20];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int goes_on(void)
{
    return now() - start < RUN_S;
}

static void check(int went_well)
{
    if (!went_well)
        abort();
}

static void compute_until(double share)
{
    volatile double sum = 0;
    while (now() - start < share * RUN_S)
        for (int i = 0; i < 10000; i++)
            sum += i;
}

static void computes(void)
{
    compute_until(1);
}

NAMED static void sleeps(void)
{
    check(usleep((useconds_t)(RUN_S * 1e6)) == 0); /* sleeps here */
}

NAMED static void syncs(void)
{
    int fd = open("state.dat", O_WRONLY | O_CREAT | O_DSYNC, 0600);
    while (goes_on())
        check(pwrite(fd, block, 16 << 10, 0) > 0); /* syncs here */
    close(fd);
}

NAMED static void small_writes(void)
{
    int fd = open("log.txt", O_WRONLY | O_CREAT, 0600);
    while (goes_on())
        for (int i = 0; i < 100; i++)
            check(write(fd, block, 8) == 8); /* small_writes here */
    close(fd);
}

NAMED static void many_files(void)
{
    for (int number = 0; goes_on(); number++) {
        char name[32];
        snprintf(name, sizeof name, "part-%d.dat", number);
        int fd = open(name, O_WRONLY | O_CREAT, 0600);
        check(write(fd, block, 100) == 100 && close(fd) == 0 && unlink(name) == 0);
    }
}

NAMED static void lookups(void)
{
    struct stat status;
    while (goes_on())
        check(stat("absent.conf", &status) < 0); /* lookups here */
}

NAMED static void faults(void)
{
    for (size_t size = 16 << 20; goes_on();) {
        char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        check(memory != MAP_FAILED);
        madvise(memory, size, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < size; at += PAGE)
            memory[at] = 1;
        munmap(memory, size);
    }
}

NAMED static void system_calls(void)
{
    while (goes_on())
        check(syscall(SYS_getrandom, block, PAGE, 0) > 0);
}

static void *run_thread(void *unused)
{
    computes();
    return unused;
}

static void run_threads(int count)
{
    pthread_t ids[THREADS];
    for (int i = 0; i < count; i++)
        check(pthread_create(&ids[i], NULL, run_thread, NULL) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(ids[i], NULL);
}

static void one_worker(void)
{
    run_threads(1);
}

static void four_workers(void)
{
    run_threads(THREADS);
}

#ifdef _OPENMP
NAMED static void even_team(void)
{
#pragma omp parallel
    computes();
}

NAMED static void uneven_team(void)
{
#pragma omp parallel
    compute_until(omp_get_thread_num() ? 1 : 0.1);
}

static void serial_part(void)
{
    compute_until(0.8);
    even_team();
}
#endif

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
#define MODE(name) {#name, name}
        MODE(computes),   MODE(sleeps),       MODE(syncs),       MODE(small_writes),
        MODE(many_files), MODE(lookups),      MODE(faults),      MODE(system_calls),
        MODE(one_worker), MODE(four_workers),
#ifdef _OPENMP
        MODE(even_team),  MODE(uneven_team),  MODE(serial_part),
#endif
    };
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(modes[i].name, argv[1]) != 0)
            continue;
        start = now();
        modes[i].run();
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("%f %f %f\n", now() - start, seconds(usage.ru_utime), seconds(usage.ru_stime));
        return 0;
    }
    return 2;
}
