/* A plug-in that brings libpthread with it. Each of its threads ends inside a region. */
#include <jobprof.h>
#include <pthread.h>
#include <stddef.h>

static void *work(void *unused)
{
    jobprof_begin("in a thread");
    return unused;
}

void run_plugin(void)
{
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, NULL) == 0)
            pthread_join(thread, NULL);
    }
}
