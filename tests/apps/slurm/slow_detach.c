/* A SPANK plugin that holds up whatever slurmstepd forks after a task's exit, each time that it
 * forks again, as a busy machine may. */
#include <pthread.h>
#include <slurm/spank.h>
#include <unistd.h>

SPANK_PLUGIN(slow_detach, 1)

static pid_t slurmstepd;

static void linger(void)
{
    if (getpid() != slurmstepd)
        sleep(1);
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
    (void)spank, (void)argc, (void)argv;
    slurmstepd = getpid();
    return pthread_atfork(NULL, linger, NULL);
}
