/* Uses what its limits allow, on several threads or with its memory locked.
 * usage: hungry threads COUNT MIB | hungry lock */
#include "burn.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static pthread_barrier_t all_have_worked;

static OWN_FRAME void *work(void *waits)
{
    BURN(waits ? 0.01 : 0.1);
    if (waits)
        pthread_barrier_wait(&all_have_worked);
    return NULL;
}

static void run_threads(int count)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    pthread_attr_setdetachstate(&small, PTHREAD_CREATE_DETACHED);
    pthread_barrier_init(&all_have_worked, NULL, count + 1);
    for (int i = 0; i < count; i++)
        if (pthread_create(&(pthread_t){0}, &small, work, "") != 0)
            exit(1);
    work("");
}

int main(int argc, char **argv)
{
    work(NULL);
    if (argc == 4)
        run_threads((int)strtol(argv[2], NULL, 10));
    else if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        return 2;
    size_t mib = argc == 4 ? strtoul(argv[3], NULL, 10) : 1;
    if (mmap(NULL, mib << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
        MAP_FAILED)
        return 3;
    work(NULL);
    return 0;
}
