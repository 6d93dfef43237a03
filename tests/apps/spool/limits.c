/* usage: limits HABIT. Programs that come close to a limit of theirs. */
#include <jobprof.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static void record(int names, int width)
{
    for (int i = 0; i < names; i++) {
        char name[1024];
        snprintf(name, sizeof name, "region %0*d", width, i);
        jobprof_begin(name);
        jobprof_end(name);
    }
}

static void *record_and_stay(void *all_have)
{
    record(1, 0);
    pthread_barrier_wait(all_have);
    return NULL;
}

static void record_in_many_threads(void)
{
    pthread_t threads[60];
    pthread_barrier_t all_have;
    pthread_attr_t small;
    pthread_barrier_init(&all_have, NULL, 60);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    for (int i = 0; i < 60; i++)
        if (pthread_create(&threads[i], &small, record_and_stay, &all_have) != 0)
            exit(1);
    for (int i = 0; i < 60; i++)
        pthread_join(threads[i], NULL);
}

static int can_allocate(size_t size)
{
    static void *volatile kept; /* so that the compiler leaves the call in */
    kept = malloc(size);
    return kept != NULL;
}

/* Past libc, as Go leaves. */
static void leave_raw(int status)
{
    size_t size = 100 << 20;
    static volatile char *memory;
    memory = malloc(size);
    for (size_t at = 0; at < size; at += 4096)
        memory[at] = 1;
    syscall(SYS_exit_group, status);
}

int main(int argc, char **argv)
{
    struct rlimit space;
    getrlimit(RLIMIT_AS, &space);
    record(1, 0);
    if (strcmp(argv[1], "locks") == 0) {
        printf("mlockall: %d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
        record(7000, 1000); /* more than may be locked */
        printf("then 2 MiB: %d\n", can_allocate(2 << 20));
    } else if (strcmp(argv[1], "allocates") == 0) {
        printf("all but 8 MiB: %d\n", can_allocate(space.rlim_cur - (8 << 20)));
    } else if (strcmp(argv[1], "floods") == 0) {
        record(100000, 0);
        printf("three quarters: %d\n", can_allocate(space.rlim_cur / 4 * 3));
    } else if (strcmp(argv[1], "threads") == 0) {
        record_in_many_threads();
    } else if (strcmp(argv[1], "leaves") == 0) {
        leave_raw(argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0);
    } else if (strcmp(argv[1], "waits") == 0) {
        puts("started");
        fflush(stdout);
        getchar();
        record(5000, 0);
        puts("recorded");
        fflush(stdout);
        getchar();
    }
}
