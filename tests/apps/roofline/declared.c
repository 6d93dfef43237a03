/* Two threads together declare 3 GFLOP and 12 GB, in a region of 0.1 s; and three mistakes. */
#include <jobprof.h>
#include <math.h>
#include <pthread.h>
#include <unistd.h>

static void *offload(void *unused)
{
    JOBPROF_SCOPE("offload");
    usleep(100000);
    jobprof_work(1.5e9, 6e9);
    return unused;
}

int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, offload, NULL);
    offload(NULL);
    pthread_join(other, NULL);
    jobprof_work(1, 1);
    JOBPROF_SCOPE("mistaken");
    jobprof_work(-1, 1);
    jobprof_work(1, NAN);
    return 0;
}
