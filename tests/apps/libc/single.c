/* single [SCRIPT]: a program with one thread, which links neither libpthread nor libdl. It works
 * for a moment, starts other programs, and returns 7. */
#include <gnu/libc-version.h>
#include <jobprof.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#pragma weak pthread_create

static volatile double sum;

__attribute__((noinline)) static void work(void)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        for (int i = 0; i < 1000000; i++)
            sum += i;
}

int main(int argc, char **argv)
{
    printf("glibc %s, %s threads\n", gnu_get_libc_version(), pthread_create ? "with" : "without");
    fflush(stdout);
    jobprof_begin("work");
    work();
    jobprof_end("work");

    /* Only the oldest posix_spawn hands a file without "#!" to the shell. */
    pid_t child;
    if (argc > 1 && posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ) == 0)
        waitpid(child, NULL, 0);
    return system("echo from a shell") == 0 ? 7 : 1;
}
