/* Threads that record as fast as they can, and keep making regions, until there is a file named go.
 * Each "outer" holds exactly two of "inner". It prints how many there were. */
#include <jobprof.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum {
    THREADS = 3
};

static void *work(void *turns_pointer)
{
    long *turns = turns_pointer;
    for (int round = 0; access("go", F_OK) != 0; round++) {
        for (int i = 0; i < 20000; i++, ++*turns) {
            jobprof_begin("outer");
            for (int twice = 0; twice < 2; twice++) {
                jobprof_begin("inner");
                jobprof_end("inner");
            }
            jobprof_end("outer");
        }
        char name[32];
        snprintf(name, sizeof name, "new %d", round % 1500);
        jobprof_begin(name);
        jobprof_end(name);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    static long turns[THREADS][16];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, turns[i]);
    fclose(fopen("ready", "w"));
    long all = 0;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        all += turns[i][0];
    }
    printf("%ld\n", all);
    return 0;
}
