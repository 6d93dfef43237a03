#include "cgroup.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <slurm/slurm_version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOUNTS "/sys/fs/cgroup"
#define SLURMSTEPD_IN_V2 "0::*/*/step_*/slurm\n"
#define SLURMSTEPD_IN_V1 "*:memory:*/job_*"

/* Returns the caller's line that matches, to be freed, or NULL. */
static char *membership(const char *pattern)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    char *line = NULL;
    size_t size = 0;
    bool is_found = false;
    while (file && !is_found && getline(&line, &size, file) > 0)
        is_found = fnmatch(pattern, line, 0) == 0;
    if (file)
        fclose(file);
    if (is_found)
        return line;
    free(line);
    return NULL;
}

/* Goes some levels up from slurmstepd's cgroup, and then down to `name`. */
static char *relative_to_slurmstepd(int levels, const char *name)
{
    char *line = membership(SLURMSTEPD_IN_V2), *folder = NULL;
    if (!line)
        return NULL;
    while (levels--)
        *strrchr(line, '/') = '\0';
    if (asprintf(&folder, MOUNTS "%s/%s", line + strlen("0::"), name) < 0)
        folder = NULL;
    free(line);
    return folder;
}

char *cgroup_outside_job(void)
{
    /* Under v1, slurmstepd shares the step's memory, but is not among what Slurm signals. */
    char *line = membership(SLURMSTEPD_IN_V1);
    char *folder = line ? strdup(MOUNTS "/memory") : relative_to_slurmstepd(3, "system");
    free(line);
    return folder;
}

char *cgroup_beside_tasks(void)
{
    /* Earlier releases have no --wait-for-children, and would never remove a task_special that is
     * in use when their tasks start. */
    if (SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(25, 5, 0))
        return NULL;
    return relative_to_slurmstepd(1, "user/task_special");
}

bool cgroup_join(const char *folder)
{
    mkdir(folder, 0755); /* Slurm makes task_special only once it has forked every task */
    int parent = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int members = openat(parent, "cgroup.procs", O_WRONLY | O_CLOEXEC);
    bool has_joined = write(members, "0", 1) == 1;
    close(members);
    close(parent);
    return has_joined;
}
