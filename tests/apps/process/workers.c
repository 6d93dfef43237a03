/* Threads that are started inside regions. */
#include <jobprof.h>
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

static void run(void *(*routine)(void *), void *argument, int count)
{
    pthread_t threads[4];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, routine, argument);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *work(void *name)
{
    JOBPROF_SCOPE(name);
    usleep(20000);
    return NULL;
}

static void *delegate(void *unused)
{
    JOBPROF_FUNCTION();
    run(work, "leaf", 2);
    return unused;
}

/* It records nothing itself. */
static void *pass_on(void *unused)
{
    run(work, "grandchild", 1);
    return unused;
}

static void *tick(void *left)
{
    JOBPROF_FUNCTION();
    if (--*(int *)left)
        run(tick, left, 1);
    return NULL;
}

int main(void)
{
    run(work, "outside", 1);
    jobprof_begin("first");
    run(work, "work", 4);
    run(delegate, NULL, 2);
    run(pass_on, NULL, 1);
    jobprof_end("first");
    jobprof_begin("second");
    run(work, "work", 3);
    jobprof_end("second");
    run(work, "outside", 1);
    run(tick, &(int){300}, 1);
    return 0;
}
