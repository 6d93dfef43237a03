/* Stands for a container's plugin: moves each task to where the folder that its argument names
 * is empty. Where Slurm is not root, that takes a user namespace. */
#include <sched.h>
#include <slurm/spank.h>
#include <stddef.h>
#include <sys/mount.h>

SPANK_PLUGIN(hiding, 1)

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    (void)spank;
    if (argc != 1 || unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
        return -1;
    return mount("none", argv[0], "tmpfs", MS_RDONLY, NULL);
}
