/* shared WAY: one loop, which threads or processes share in that way. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    LENGTH = 1000
};

static __thread double a[LENGTH], b[LENGTH];

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

__attribute__((noinline)) static void *work(void *seconds)
{
    for (double end = cpu_seconds() + *(double *)seconds; cpu_seconds() < end;) {
        for (int turn = 0; turn < 1000; turn++) {
            for (int i = 0; i < LENGTH; i++)
                a[i] += 3 * b[i];
            __asm__ volatile("" : : "r"(a), "r"(b) : "memory");
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];
    double brief = 0.02, whole = 0.6;
    pthread_t helper;
    if (strcmp(way, "brief thread") == 0) {
        pthread_create(&helper, NULL, work, &brief);
        work(&whole);
        return pthread_join(helper, NULL);
    }
    if (fork() == 0)
        return work(strcmp(way, "brief child") == 0 ? &brief : &whole) != NULL;
    if (strcmp(way, "child first") == 0)
        wait(NULL);
    work(&whole);
    wait(NULL);
    return 0;
}
