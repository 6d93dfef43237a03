/* Follows a script of annotations, one to a line: a verb, a number and a name. A % in a name stands
 * for the rank. */
#include "../roctx/roctx.h"

#include <jobprof.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double start_s;
static uint64_t ids[256];

static double now_s(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void spin(double seconds)
{
    for (double end = now_s() + seconds; now_s() < end;)
        continue;
}

static void visit(const char *name, double seconds)
{
    jobprof_begin(name);
    spin(seconds);
    jobprof_end(name);
}

static void flood(const char *prefix, long count)
{
    static long serial;
    char name[1200];
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "%s %ld", prefix, serial++);
        jobprof_begin(name);
        jobprof_end(name);
    }
}

/* Short visits for twice as long as all before, with so many new names after each. */
static void repeat(const char *name, long between)
{
    long visits = 0;
    for (double end = now_s() + 2 * (now_s() - start_s); now_s() < end; visits++) {
        visit(name, 50e-6);
        flood("between", between);
    }
    printf("%ld\n", visits);
}

/* The request completes after its region has ended. */
static void exchange(int finishes)
{
    static MPI_Request request = MPI_REQUEST_NULL;
    static double received;
    if (request != MPI_REQUEST_NULL) {
        MPI_Send(&(double){1}, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    }
    if (!finishes)
        MPI_Irecv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &request);
}

static void *work(void *name)
{
    visit(name, 0);
    return NULL;
}

static void in_thread(char *name)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, name);
    pthread_join(thread, NULL);
}

static void follow_jobprof(const char *verb, long number, const char *name)
{
    if (!strcmp(verb, "begin"))
        jobprof_begin(name);
    else if (!strcmp(verb, "end"))
        jobprof_end(name);
    else if (!strcmp(verb, "begin_handle"))
        jobprof_begin_handle(jobprof_handle_for(name));
    else if (!strcmp(verb, "end_handle"))
        jobprof_end_handle(jobprof_handle_for(name));
    else if (!strcmp(verb, "iterate"))
        jobprof_iteration_begin(name, number);
    else if (!strcmp(verb, "end_loop"))
        jobprof_loop_end(name);
    else if (!strcmp(verb, "set"))
        jobprof_set(name, "value");
    else
        abort();
}

static void follow(const char *verb, long number, char *name)
{
    if (!strcmp(verb, "flood"))
        flood(name, number);
    else if (!strcmp(verb, "repeat"))
        repeat(name, number);
    else if (!strcmp(verb, "dominate")) /* takes two thirds of the run so far */
        spin(2 * (now_s() - start_s));
    else if (!strcmp(verb, "look_up"))
        (void)!access(name, F_OK);
    else if (!strcmp(verb, "spin"))
        spin((double)number / 1e3);
    else if (!strcmp(verb, "start"))
        ids[number] = roctxRangeStartA(name);
    else if (!strcmp(verb, "stop"))
        roctxRangeStop(ids[number]);
    else if (!strcmp(verb, "push"))
        roctxRangePushA(name);
    else if (!strcmp(verb, "pop"))
        roctxRangePop();
    else if (!strcmp(verb, "init"))
        MPI_Init(NULL, NULL);
    else if (!strcmp(verb, "exchange"))
        exchange((int)number);
    else if (!strcmp(verb, "finalize"))
        MPI_Finalize();
    else if (!strcmp(verb, "thread"))
        in_thread(name);
    else if (!strcmp(verb, "signal"))
        raise((int)number);
    else
        follow_jobprof(verb, number, name);
}

int main(int argc, char **argv)
{
    FILE *script = argc == 2 ? fopen(argv[1], "r") : NULL;
    const char *rank = getenv("SLURM_PROCID") ? getenv("SLURM_PROCID") : getenv("PMI_RANK");
    char line[1200], name[1200];
    setvbuf(stdout, NULL, _IOLBF, 0);
    start_s = now_s() - 0.02; /* for the loader */
    while (script && fgets(line, sizeof line, script)) {
        char *rest = line, *verb = strsep(&rest, " ");
        long number = strtol(rest, &rest, 10);
        const char *before = strsep(&rest, "%\n") + 1;
        const char *after = *rest ? strsep(&rest, "\n") : NULL;
        snprintf(name, sizeof name, "%s%s%s", before, after ? rank : "", after ? after : "");
        follow(verb, number, name);
    }
    return !script;
}
