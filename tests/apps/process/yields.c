/* Yields a known number of times. Rank r yields r + 1 times in "outer" and 10 times in
 * "outer/inner", and each of its 50 children yields twice in "child". With an argument, it also
 * yields once in each of that many regions of "many". */
#include <jobprof.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void yield_in(const char *region, long times)
{
    jobprof_begin(region);
    while (times--)
        sched_yield();
    jobprof_end(region);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 50; i++) {
        if (fork() == 0) {
            yield_in("child", 2);
            return 0;
        }
        wait(NULL);
    }
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    yield_in("outer", 1 + (rank ? strtol(rank, NULL, 10) : 0));
    jobprof_begin("outer");
    yield_in("inner", 10);
    jobprof_end("outer");

    jobprof_begin("many");
    for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 0; i--;) {
        char name[32];
        snprintf(name, sizeof name, "r%ld", i);
        yield_in(name, 1);
    }
    jobprof_end("many");
    sched_yield();
    return 0;
}
