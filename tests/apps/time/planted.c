/* Spends its time as it is told, and measures that itself.
 *
 * usage: planted STEP:SECONDS...
 * Each step is a region of its name. After each, a line of JSON has the rank, the step and its
 * parts by the program's own clocks. Built with -DWITH_MPI, "STEP@R" is a step of rank R alone. */
#include <fcntl.h>
#include <jobprof.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static int rank;
static double seconds;                      /* of the present step */
static double in_files, in_mpi, for_others; /* likewise, by the wall clock */
static double cpu_in_calls, ready_in_calls;

static double now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double wall(void)
{
    return now(CLOCK_MONOTONIC);
}

static double ready(void)
{
    char text[64] = "";
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    if (read(fd, text, sizeof text - 1) <= 0)
        abort();
    close(fd);
    return strtod(strchr(text, ' '), NULL) / 1e9;
}

static double in_kernel(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (double)usage.ru_stime.tv_sec + (double)usage.ru_stime.tv_usec / 1e6;
}

static void compute_for(double length)
{
    volatile double x = 1;
    for (double end = wall() + length; wall() < end;)
        for (int i = 0; i < 1000; i++)
            x = x * 0.999 + 1;
}

static void compute(void)
{
    compute_for(seconds);
}

static void nap(void)
{
    struct timespec left = {(time_t)seconds, (long)(seconds * 1e9) % 1000000000};
    while (nanosleep(&left, &left))
        continue;
}

/* In a call that has no wrapper. */
static void condition(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    double end = now(CLOCK_REALTIME) + seconds;
    struct timespec deadline = {(time_t)end, (long)((end - (double)(time_t)end) * 1e9)};
    pthread_mutex_lock(&mutex);
    while (pthread_cond_timedwait(&never, &mutex, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&mutex);
}

/* Each is shorter than the time between two looks. */
static void short_naps(void)
{
    for (double end = wall() + seconds; wall() < end; usleep(200))
        compute_for(0.0003);
}

static void faults(void)
{
    size_t size = 16 << 20;
    for (double end = wall() + seconds; wall() < end;) {
        char *bytes = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(bytes, size, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < size; at += 4096)
            bytes[at] = 1;
        munmap(bytes, size);
    }
}

static void in_call(double *total, void (*call)(void))
{
    double began = wall(), cpu = now(CLOCK_THREAD_CPUTIME_ID), waited = ready();
    call();
    ready_in_calls += ready() - waited;
    cpu_in_calls += now(CLOCK_THREAD_CPUTIME_ID) - cpu;
    *total += wall() - began;
}

static void write_blocks(void)
{
    static char block[4 << 20];
    char name[32];
    snprintf(name, sizeof name, "blocks.%d", getpid());
    int fd = open(name, O_WRONLY | O_CREAT | O_DSYNC, 0600);
    for (double end = wall() + seconds; wall() < end;)
        if (pwrite(fd, block, sizeof block, 0) < 0)
            abort();
    close(fd);
    unlink(name);
}

static void files(void)
{
    in_call(&in_files, write_blocks);
}

/* Leaves its pid in the file "waiting", and sleeps until that is removed. */
static void await_removal(void)
{
    FILE *file = fopen("waiting", "w");
    fprintf(file, "%d", getpid());
    fclose(file);
    while (access("waiting", F_OK) == 0)
        usleep(10000);
}

static sigjmp_buf escape;

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

/* Leaves a sleep that it never returns to, and then computes. */
static void jump(void)
{
    if (sigsetjmp(escape, 1) == 0) {
        signal(SIGALRM, jump_out);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 50000}}, NULL);
        sleep(100);
    }
    compute();
}

static void *run(void *step)
{
    ((void (*)(void))step)();
    return NULL;
}

static void join(void (*step)(void))
{
    pthread_t id;
    pthread_create(&id, NULL, run, (void *)step);
    pthread_join(id, NULL);
}

static void join_worker(void)
{
    join(compute);
}

static void join_sleeper(void)
{
    join(nap);
}

static void run_pool(void)
{
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            compute();
            _exit(0);
        }
    }
    while (wait(NULL) > 0)
        continue;
}

static void thread(void)
{
    in_call(&for_others, join_worker);
}

static void pool(void)
{
    in_call(&for_others, run_pool);
}

#ifdef _OPENMP
#include <omp.h>

static void uneven_team(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num())
        compute();
}

static void team(void)
{
    in_call(&for_others, uneven_team);
}
#endif

#ifdef WITH_MPI
static pthread_t listener;

static void wait_for_all(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void barrier(void)
{
    in_call(&in_mpi, wait_for_all);
}

static void receive(void)
{
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void start_listener(void)
{
    pthread_create(&listener, NULL, run, (void *)receive);
}

static void stop_listener(void)
{
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    pthread_join(listener, NULL);
}

static void work_and_report(void)
{
    compute();
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
}

static void serve(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, run, (void *)work_and_report);
    receive();
    pthread_join(worker, NULL);
}
#endif

static const struct step {
    const char *name;
    void (*run)(void);
} steps[] = {
    {"compute", compute},
    {"sleep", nap},
    {"condition", condition},
    {"naps", short_naps},
    {"faults", faults},
    {"files", files},
    {"wait", await_removal},
    {"jump", jump},
    {"thread", thread},
    {"sleeper", join_sleeper},
    {"pool", pool},
#ifdef _OPENMP
    {"team", team},
#endif
#ifdef WITH_MPI
    {"barrier", barrier},
    {"listen", start_listener},
    {"hang_up", stop_listener},
    {"serve", serve},
#endif
};

static void measure(const struct step *step)
{
    in_files = in_mpi = for_others = cpu_in_calls = ready_in_calls = 0;
    jobprof_begin(step->name);
    double began = wall(), cpu = now(CLOCK_THREAD_CPUTIME_ID);
    double waited = ready(), kernel = in_kernel();
    step->run();
    double own = wall() - began - in_files - in_mpi - for_others;
    cpu = now(CLOCK_THREAD_CPUTIME_ID) - cpu - cpu_in_calls;
    waited = ready() - waited - ready_in_calls;
    kernel = cpu_in_calls > 0 ? 0 : in_kernel() - kernel;
    jobprof_end(step->name);
    printf("{\"rank\": %d, \"step\": \"%s\", \"program\": %f, \"kernel\": %f, \"helpers\": %f, "
           "\"file_io\": %f, \"communication\": %f, \"cpu_wait\": %f, \"blocked\": %f}\n",
           rank, step->name, cpu - kernel, kernel, for_others, in_files, in_mpi, waited,
           own - cpu - waited);
    fflush(stdout);
}

static void *follow(void *arguments)
{
    for (char **word = arguments; *word; word++) {
        const char *length = strchr(*word, ':'), *only = strchr(*word, '@');
        size_t name_bytes = strcspn(*word, ":@");
        seconds = length ? strtod(length + 1, NULL) : 0;
        for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
            if (strlen(steps[i].name) == name_bytes && !strncmp(steps[i].name, *word, name_bytes) &&
                (!only || strtol(only + 1, NULL, 10) == rank))
                measure(&steps[i]);
    }
    return NULL;
}

/* With "deputy" first, a second thread does it all. */
int main(int argc, char **argv)
{
#ifdef WITH_MPI
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    pthread_t deputy;
    if (argc > 1 && strcmp(argv[1], "deputy") == 0) {
        pthread_create(&deputy, NULL, follow, argv + 2);
        pthread_join(deputy, NULL);
    } else {
        follow(argv + 1);
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
