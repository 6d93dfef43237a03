/* Uses jobprof.h in the way that its first argument names. */
#include <errno.h>
#include <jobprof.h>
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

/* Prints the times between which the region's true length lies. */
static void sleep_in(const char *name, useconds_t microseconds)
{
    double before = now();
    jobprof_begin(name);
    double start = now();
    usleep(microseconds);
    double inner = now() - start;
    jobprof_end(name);
    printf("%s %.9f %.9f\n", name, inner, now() - before);
}

static void nested(void)
{
    jobprof_set("mesh", "coarse");
    jobprof_set("mesh", "fine");
    jobprof_begin("main");
    sleep_in("read", 50000);
    jobprof_handle step = jobprof_handle_for("step");
    for (int i = 0; i < 30; i++) {
        char name[16];
        snprintf(name, sizeof name, "phase %d", i % 3);
        jobprof_begin_handle(step);
        jobprof_begin(name);
        jobprof_end(name);
        if (i % 2)
            jobprof_end("step");
        else
            jobprof_end_handle(step);
    }
    jobprof_end("main");
}

static void unbalanced(void)
{
    jobprof_end("never begun");
    jobprof_begin(NULL);
    jobprof_end(NULL);
    for (int i = 0; i < 3; i++) {
        jobprof_begin("outer");
        jobprof_begin("forgotten");
        jobprof_end("typo");
        jobprof_end("outer");
    }
    jobprof_begin("after");
    jobprof_end("after");
    jobprof_begin("open at exit");
}

static void paused(void)
{
    jobprof_pause();
    jobprof_begin("main");
    sleep_in("unseen", 300000);
    jobprof_resume();
    sleep_in("seen", 20000);
    jobprof_pause();
    jobprof_pause();
    sleep_in("unseen", 300000);
    jobprof_end("main");
}

static void *work(void *unused)
{
    for (int i = 0; i < 100; i++) {
        jobprof_begin("work");
        jobprof_end("work");
    }
    return unused;
}

static void threads(void)
{
    for (int wave = 0; wave < 250; wave++) {
        pthread_t workers[8];
        for (int i = 0; i < 8; i++)
            pthread_create(&workers[i], NULL, work, NULL);
        for (int i = 0; i < 8; i++)
            pthread_join(workers[i], NULL);
    }
}

static void flood(void)
{
    jobprof_begin("main");
    errno = EDOM;
    for (int i = 0; i < 300000; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %d", i);
        jobprof_begin(name);
        jobprof_end(name);
        jobprof_set(i % 100 ? "step" : name, name);
    }
    printf("errno %s\n", errno == EDOM ? "kept" : "changed");
    jobprof_end("main");
}

static void deep(void)
{
    char name[5000] = {0};
    memset(name, 'x', sizeof name - 1);
    for (int i = 0; i < 1000; i++)
        jobprof_begin("recurse");
    for (int i = 0; i < 1000; i++)
        jobprof_end("recurse");
    for (int i = 0; i < 2; i++) {
        jobprof_begin(name);
        jobprof_end(name);
    }
}

static void killed(void)
{
    jobprof_begin("main");
    work(NULL);
    jobprof_begin("checkpoint");
    usleep(100000);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"nested", nested},   {"unbalanced", unbalanced}, {"paused", paused},
                 {"threads", threads}, {"flood", flood},           {"deep", deep},
                 {"killed", killed}};
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
