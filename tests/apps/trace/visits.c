/* Regions in the patterns that a trace must get right: `visits CASE [COUNT]`. Lines of the form
 * "name before after" bracket a moment with the real-time clock. */
#include <errno.h>
#include <jobprof.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long count;
static pthread_barrier_t barrier;

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void bracket(void (*edge)(const char *), const char *name)
{
    long long before = now_ns();
    edge(name);
    long long after = now_ns();
    printf("%s-%s %lld %lld\n", edge == jobprof_begin ? "begin" : "end", name, before, after);
    fflush(stdout);
}

static void repeat(const char *name, long times)
{
    for (long i = 0; i < times; i++) {
        errno = EDOM;
        jobprof_begin(name);
        jobprof_end(name);
        if (errno != EDOM)
            abort();
    }
}

static void nested(void)
{
    bracket(jobprof_begin, "main");
    for (int step = 0; step < 3; step++) {
        jobprof_begin("step");
        repeat("inner", count);
        jobprof_end("step");
    }
    bracket(jobprof_end, "main");
}

static void paused(void)
{
    bracket(jobprof_begin, "around");
    bracket(jobprof_begin, "before");
    bracket(jobprof_end, "before");
    for (int i = 0; i < 2; i++) {
        jobprof_pause();
        repeat("unseen", 5);
        usleep(30000);
        jobprof_resume();
    }
    bracket(jobprof_begin, "after");
    bracket(jobprof_end, "after");
    bracket(jobprof_end, "around");
    jobprof_pause();
    jobprof_begin("unseen");
}

static void many_pauses(void)
{
    bracket(jobprof_begin, "around");
    for (long i = 0; i < count; i++) {
        jobprof_pause();
        jobprof_resume();
    }
    repeat("late", 1);
    jobprof_end("around");
}

static void killed(void)
{
    bracket(jobprof_begin, "main");
    repeat("step", count);
    bracket(jobprof_begin, "stuck");
    raise(SIGKILL);
}

static void *work_briefly(void *name)
{
    repeat(name, 10);
    return NULL;
}

static void *work_and_stay(void *name)
{
    repeat(name, strcmp(name, "greedy") == 0 ? count : 10);
    pthread_barrier_wait(&barrier);
    for (;;)
        pause();
}

/* Two threads take all that they can before three more begin. */
static void greedy(void)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    repeat("greedy", count);
    for (int i = 0; i < 4; i++) {
        pthread_create(&thread, NULL, work_and_stay, i ? "late" : "greedy");
        pthread_barrier_wait(&barrier);
    }
}

static void churn(void)
{
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work_briefly, "work");
        pthread_join(thread, NULL);
    }
}

static void family(void)
{
    jobprof_begin("parent");
    repeat("early", 2);
    if (fork() == 0) {
        repeat("child", 3);
        execl("/proc/self/exe", "visits", "plain", "4", NULL);
        _exit(1);
    }
    wait(NULL);
    repeat("late", 5);
    jobprof_end("parent");
}

static void on_alarm(int number)
{
    (void)number;
    jobprof_begin("handler"); /* NOLINT(bugprone-signal-handler): programs do this */
    jobprof_end("handler");   /* NOLINT(bugprone-signal-handler) */
}

static void interrupted(void)
{
    on_alarm(0);
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    repeat("work", count);
    signal(SIGALRM, SIG_IGN);
}

static void plain(void)
{
    repeat("plain", count);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"nested", nested}, {"paused", paused}, {"many_pauses", many_pauses},
                 {"killed", killed}, {"greedy", greedy}, {"churn", churn},
                 {"family", family}, {"plain", plain},   {"interrupted", interrupted}};
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
