/* The cost of starting `true` from a rank, with the rank's LD_PRELOAD and without. */
#include "measure.h"

#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char **bare_environment;

static void run_true(char **environment, int repeats)
{
    for (int i = 0; i < repeats; i++) {
        pid_t child;
        int status;
        if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environment) ||
            waitpid(child, &status, 0) < 0 || status != 0)
            exit(1);
    }
}

static void preloaded(int repeats)
{
    run_true(environ, repeats);
}

static void bare(int repeats)
{
    run_true(bare_environment, repeats);
}

int main(void)
{
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    if (!(bare_environment = calloc(count + 1, sizeof(char *))))
        return 1;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            bare_environment[kept++] = environ[i];

    struct measurement measurements[] = {{"true_bare", bare, 5}, {"true", preloaded, 5}};
    measure(measurements, 2, 300);
    print_measurements(measurements, 2);
    return 0;
}
