#include "launch/allocation.h"

#include "util/alloc.h"
#include "util/cpu_list.h"
#include "util/files.h"
#include "util/text.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LINE_BYTES = 4096
};

static int64_t positive_number(const char *text)
{
    int64_t number;
    return text && text_to_integer(text, &number) && number > 0 ? number : 0;
}

static int64_t lower_limit(int64_t a, int64_t b)
{
    return !a || (b && b < a) ? b : a;
}

/* Cuts `group` short as it climbs. */
static int64_t lowest_up_from(const char *hierarchy, char *group, const char *name)
{
    int64_t lowest = 0;
    for (;;) {
        char line[LINE_BYTES];
        read_small_file(line, sizeof line, "%s%s/%s", hierarchy, group, name);
        lowest = lower_limit(lowest, positive_number(text_trim(line)));
        char *slash = strrchr(group, '/');
        if (!slash)
            return lowest;
        *slash = '\0';
    }
}

int64_t cgroup_memory_limit(const char *membership, const char *mounts)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return 0;
    int64_t lowest = 0;
    char *version_1 = xformat("%s/memory", mounts);
    for (char line[LINE_BYTES]; fgets(line, sizeof line, file);) {
        char *group = text_trim(line);
        strsep(&group, ":");
        const char *controller = strsep(&group, ":");
        if (group && !*controller)
            lowest = lower_limit(lowest, lowest_up_from(mounts, group, "memory.max"));
        else if (group && strcmp(controller, "memory") == 0)
            lowest = lower_limit(lowest, lowest_up_from(version_1, group, "memory.limit_in_bytes"));
    }
    free(version_1);
    fclose(file);
    return lowest;
}

static void find_memory(struct allocation *allocation, int64_t slurm_mib)
{
    if (slurm_mib > 0 && slurm_mib < INT64_MAX >> 20) {
        allocation->memory_bytes = slurm_mib << 20;
        allocation->memory_source = MEMORY_OF_SLURM;
        return;
    }
    int64_t node = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t cgroup = cgroup_memory_limit("/proc/self/cgroup", "/sys/fs/cgroup");
    allocation->memory_bytes = lower_limit(node, cgroup);
    allocation->memory_source = allocation->memory_bytes < node ? MEMORY_OF_CGROUP : MEMORY_OF_NODE;
}

static int64_t cores_of(int64_t cpus)
{
    char siblings[LINE_BYTES];
    read_small_file(siblings, sizeof siblings,
                    "/sys/devices/system/cpu/cpu0/topology/thread_siblings_list");
    int64_t threads = cpu_list_count(siblings);
    return threads > 1 ? (cpus + threads - 1) / threads : cpus;
}

struct allocation allocation_find(int64_t cpus, const char *cores, int64_t memory_mib)
{
    struct allocation allocation = {NOT_KNOWN, NOT_KNOWN, NOT_KNOWN};
    if (cpus > 0 && cpus <= MOST_CPUS) {
        int64_t listed = cpu_list_count(cores);
        allocation.cpus = cpus;
        allocation.cores = listed ? lower_limit(listed, cpus) : cores_of(cpus);
    }
    cpu_set_t usable[MOST_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof usable, usable) == 0)
        allocation.usable_cpus = CPU_COUNT_S(sizeof usable, usable);
    find_memory(&allocation, memory_mib);
    return allocation;
}

struct allocation allocation_of_enclosing_job(void)
{
    /* salloc's shell has some of the variables, and runs outside the allocation. */
    int64_t cpus = positive_number(getenv("SLURM_CPUS_ON_NODE"));
    if (!cpus || cpus > MOST_CPUS)
        return allocation_find(0, "", 0);
    int64_t memory_mib = positive_number(getenv("SLURM_MEM_PER_NODE"));
    int64_t per_cpu_mib = positive_number(getenv("SLURM_MEM_PER_CPU"));
    if (!memory_mib && per_cpu_mib < INT64_MAX / MOST_CPUS)
        memory_mib = per_cpu_mib * cpus;
    return allocation_find(cpus, "", memory_mib);
}
