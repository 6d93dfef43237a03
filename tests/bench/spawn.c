/* The cost of starting `true` from a rank, with the rank's LD_PRELOAD and without; and of a child
 * that records one region, as a mean, since now and then one adds up those before it. */
#include "measure.h"

#include <jobprof.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char **bare_environment;

static void run(const char *program, char *argument, char **environment, int repeats)
{
    for (int i = 0; i < repeats; i++) {
        pid_t child;
        int status;
        if (posix_spawn(&child, program, NULL, NULL, (char *[]){"child", argument, NULL},
                        environment) ||
            waitpid(child, &status, 0) < 0 || status != 0)
            exit(1);
    }
}

static void preloaded(int repeats)
{
    run("/bin/true", NULL, environ, repeats);
}

static void bare(int repeats)
{
    run("/bin/true", NULL, bare_environment, repeats);
}

static void recording(int repeats)
{
    run("/proc/self/exe", "region", environ, repeats);
}

static void recording_bare(int repeats)
{
    run("/proc/self/exe", "region", bare_environment, repeats);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        jobprof_begin(argv[1]);
        jobprof_end(argv[1]);
        return 0;
    }
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    if (!(bare_environment = calloc(count + 1, sizeof(char *))))
        return 1;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0 &&
            !strstr(environ[i], "JOBPROF"))
            bare_environment[kept++] = environ[i];

    struct measurement measurements[] = {{"true_bare", bare, 5}, {"true", preloaded, 5}};
    measure(measurements, 2, 300);
    print_measurements(measurements, 2);
    struct measurement children[] = {{"child_bare", recording_bare, 200},
                                     {"child", recording, 200}};
    measure(children, 2, 10);
    print_measurements(children, 2);
    return 0;
}
