/* Runs loops in the way that its first argument names. It needs no MPI: a launcher's ranks learn
 * their numbers from the environment. */
#include <jobprof.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Prints the times between which each iteration's true length lies. */
static void slowing(void)
{
    jobprof_begin("main");
    jobprof_loop_begin("steps");
    for (int i = 0; i < 100; i++) {
        double before = now();
        jobprof_iteration_begin("steps", 1000 + 10 * i);
        double start = now();
        for (double length = i == 50 ? 0.2 : 200e-6 + 300e-6 * i; now() - start < length;)
            continue;
        double inner = now() - start;
        jobprof_iteration_end("steps");
        printf("%.9f %.9f\n", inner, now() - before);
    }
    jobprof_loop_end("steps");
    jobprof_end("main");
}

static void iterate(const char *loop, long long first, long long step, long long count)
{
    jobprof_loop_begin(loop);
    for (long long i = 0; i < count; i++)
        jobprof_iteration_begin(loop, first + i * step);
    jobprof_loop_end(loop);
}

static void *work(void *unused)
{
    iterate("work", 0, 1, 25);
    return unused;
}

static void shapes(void)
{
    const char *rank_text = getenv("PMI_RANK");
    long long rank = rank_text ? strtoll(rank_text, NULL, 10) : 0;
    iterate("down", 3, -2, 5);
    iterate("extreme", LLONG_MAX - 1, 1, 2);
    iterate("long", 0, 1, 100000 * (rank + 1));
    iterate("own part", 10 * rank, 1, 10);
    iterate("empty", 0, 1, 0);
    jobprof_loop_begin("outer");
    for (int i = 0; i < 3; i++) {
        jobprof_iteration_begin("outer", i);
        iterate("inner", 7, 1, 4);
    }
    jobprof_loop_end("outer");

    pthread_t workers[4];
    jobprof_begin("threads");
    for (int i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
    jobprof_end("threads");
}

static void mistakes(void)
{
    jobprof_iteration_begin("never begun", 0);
    jobprof_iteration_begin(NULL, 0);
    jobprof_iteration_end("never begun");
    for (int i = 0; i < 2; i++) { /* each leaves its second iteration by a jump */
        jobprof_begin("main");
        jobprof_loop_begin("left");
        jobprof_iteration_begin("left", 0);
        jobprof_iteration_begin("left", 1);
        jobprof_end("main");
    }
}

static void paused(void)
{
    jobprof_loop_begin("steps");
    jobprof_iteration_begin("steps", 0);
    jobprof_pause();
    usleep(400000);
    jobprof_iteration_begin("steps", 1);
    jobprof_resume();
    jobprof_iteration_begin("steps", 2);
    jobprof_loop_end("steps");
}

static void killed(void)
{
    jobprof_loop_begin("steps");
    for (int i = 0; i <= 1000; i++)
        jobprof_iteration_begin("steps", i);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"slowing", slowing},
                {"shapes", shapes},
                {"mistakes", mistakes},
                {"paused", paused},
                {"killed", killed}};
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].run();
    for (int i = 2; i < argc; i++)
        iterate(argv[i], 0, 1, 3);
    return 0;
}
