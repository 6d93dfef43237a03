/* usage: family HABIT CHILDREN [AT_ONCE]. Starts children that record, and prints the most bytes
 * that the spool's file system held meanwhile. */
#include <jobprof.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void compute_for(double seconds)
{
    struct timespec now;
    do {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    } while ((double)now.tv_sec + (double)now.tv_nsec / 1e9 < seconds);
}

static void live(const char *habit, int number, int children)
{
    char name[1000];
    jobprof_begin("child");
    if (strcmp(habit, "names") == 0) {
        snprintf(name, sizeof name, number < children - 400 ? "%0900d" : "late and often", number);
        jobprof_begin(name);
        compute_for(number < children - 400 ? 0 : 0.001);
        jobprof_end(name);
    } else if (strcmp(habit, "computes") == 0) {
        compute_for(0.02);
    } else if (strcmp(habit, "dies") == 0 && number % 2) {
        raise(SIGKILL);
    } else if (strcmp(habit, "stays") == 0) {
        raise(SIGSTOP);
    }
    jobprof_loop_begin("steps");
    for (int i = 0; i < 1 + number % 100; i++)
        jobprof_iteration_begin("steps", i);
    jobprof_loop_end("steps");
    jobprof_end("child");
    _exit(0);
}

static long used_bytes(void)
{
    struct statvfs space;
    statvfs("/dev/shm", &space);
    return (long)((space.f_blocks - space.f_bfree) * space.f_bsize);
}

int main(int argc, char **argv)
{
    int children = (int)strtol(argv[2], NULL, 10);
    int at_once = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 1;
    long most = 0;
    pid_t *pids = calloc((size_t)children, sizeof *pids);
    for (int started = 0; started < children + at_once - 1; started++) {
        if (started < children && (pids[started] = fork()) == 0)
            live(argv[1], started, children);
        if (strcmp(argv[1], "unreaped") == 0)
            waitid(P_PID, (id_t)pids[started], &(siginfo_t){0}, WEXITED | WNOWAIT);
        else if (started >= at_once - 1)
            waitpid(-1, NULL, WUNTRACED);
        most = used_bytes() > most ? used_bytes() : most;
    }
    for (int i = 0; strcmp(argv[1], "stays") == 0 && i < children; i++) {
        kill(pids[i], SIGCONT);
        waitpid(pids[i], NULL, 0);
    }
    printf("%ld\n", most);
    free(pids);
}
