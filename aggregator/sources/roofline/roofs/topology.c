#include "sources/roofline/roofs/topology.h"

#include "sources/roofline/roofs/kernels.h"
#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_CACHES = 8,
    LEAST_DRAM_BYTES = 64 << 20,
    MOST_DRAM_BYTES = 512 << 20,
    CACHES_IN_DRAM_SET = 8,
    LEAST_CACHES_IN_DRAM_SET = 3,
};

char *topology_cpu_model(void)
{
    /* Virtual machines give many models one name, and ARM's have none. */
    static const char *const fields[] = {"model name", "cpu family", "model", "CPU implementer",
                                         "CPU part"};
    char *values[LENGTH_OF(fields)] = {0}, *line = NULL;
    size_t size = 0;
    FILE *in = fopen("/proc/cpuinfo", "re");
    for (char *colon; in && getline(&line, &size, in) > 1 && (colon = strchr(line, ':'));) {
        *colon = '\0';
        for (size_t i = 0; i < LENGTH_OF(fields); i++)
            if (!values[i] && strcmp(text_trim(line), fields[i]) == 0)
                values[i] = xstrdup(text_trim(colon + 1));
    }
    if (in)
        fclose(in);
    const char *name = values[0] ? values[0] : "CPU";
    char *model = values[1] && values[2]
                      ? xformat("%s (family %s, model %s)", name, values[1], values[2])
                  : values[3] && values[4]
                      ? xformat("%s (implementer %s, part %s)", name, values[3], values[4])
                      : xstrdup(name);
    for (size_t i = 0; i < LENGTH_OF(fields); i++)
        free(values[i]);
    free(line);
    return model;
}

/* Returns the first line of a CPU's file, or "". Takes over `name`. */
static char *read_fact(int cpu, char *name)
{
    char *path = xformat("/sys/devices/system/cpu/cpu%d/%s", cpu, name), *line = NULL;
    size_t size = 0;
    FILE *in = fopen(path, "re");
    char *fact = xstrdup(in && getline(&line, &size, in) > 0 ? text_trim(line) : "");
    if (in)
        fclose(in);
    free(line);
    free(path);
    free(name);
    return fact;
}

/* How many CPUs of `mask` are in the list that a file holds. */
static int64_t count_among(int cpu, char *name, const struct cpu_mask *mask)
{
    char *list = read_fact(cpu, name);
    struct cpu_mask listed = {0};
    cpu_mask_add(&listed, list);
    free(list);
    int64_t count = 0;
    for (size_t i = 0; i < LENGTH_OF(listed.bits); i++)
        count += __builtin_popcountll(listed.bits[i] & mask->bits[i]);
    return count;
}

void topology_choose(const struct cpu_mask *allowed, int64_t count, struct cpu_mask *chosen)
{
    int *free_cpus = xcalloc(MOST_CPUS, sizeof *free_cpus);
    for (int64_t siblings = 0; count > 0 && siblings < 8; siblings++) {
        struct cpu_mask seen = *chosen;
        int64_t free_count = 0;
        for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
            if (cpu_mask_has(allowed, cpu) && !cpu_mask_has(chosen, cpu) &&
                count_among(cpu, xstrdup("topology/thread_siblings_list"), &seen) <= siblings) {
                free_cpus[free_count++] = cpu;
                cpu_mask_set(&seen, cpu);
            }
        }
        int64_t taken = count < free_count ? count : free_count;
        for (int64_t i = 0; i < taken; i++)
            cpu_mask_set(chosen, free_cpus[i * free_count / taken]);
        count -= taken;
    }
    free(free_cpus);
}

/* Each level's size, over the busy CPUs that share it. */
static void read_shares(int cpu, const struct cpu_mask *busy, size_t shares[ROOF_DRAM])
{
    for (int index = 0; index < MOST_CACHES; index++) {
        char *type = read_fact(cpu, xformat("cache/index%d/type", index));
        char *level = read_fact(cpu, xformat("cache/index%d/level", index));
        char *size = read_fact(cpu, xformat("cache/index%d/size", index));
        int64_t sharers = count_among(cpu, xformat("cache/index%d/shared_cpu_list", index), busy);
        if (strcmp(type, "Instruction") != 0 && *level >= '1' && *level <= '3')
            shares[*level - '1'] =
                (strtoul(size, NULL, 10) << 10) / (size_t)(sharers ? sharers : 1);
        free(size);
        free(level);
        free(type);
    }
}

static size_t within(size_t value, size_t least, size_t most)
{
    value = value > least ? value : least;
    return value < most ? value : most;
}

void topology_working_sets(int cpu, const struct cpu_mask *busy, int64_t memory_bytes,
                           size_t bytes[MEMORY_ROOFS])
{
    size_t shares[ROOF_DRAM] = {0};
    read_shares(cpu, busy, shares);
    size_t l2 = shares[ROOF_L2], l3 = shares[ROOF_L3];
    size_t spare = (size_t)sysconf(_SC_PHYS_PAGES) / 8 * (size_t)getpagesize();
    if (memory_bytes > 0 && (size_t)memory_bytes / 4 * 3 < spare)
        spare = (size_t)memory_bytes / 4 * 3;
    spare /= (size_t)busy->count;
    bytes[ROOF_L1] = shares[ROOF_L1] / 2;
    bytes[ROOF_L2] = l2 / 2;
    bytes[ROOF_L3] = l3 ? within(l2 + l3 / 2, 2 * l2, 4 * l2) : 0;
    bytes[ROOF_DRAM] = within(CACHES_IN_DRAM_SET * (l2 + l3), LEAST_DRAM_BYTES,
                              spare < MOST_DRAM_BYTES ? spare : MOST_DRAM_BYTES);
    if (bytes[ROOF_DRAM] < MOST_DRAM_BYTES &&
        bytes[ROOF_DRAM] < LEAST_CACHES_IN_DRAM_SET * (l2 + l3))
        bytes[ROOF_DRAM] = 0;
    for (int level = 0; level < MEMORY_ROOFS; level++)
        bytes[level] -= bytes[level] % KERNEL_BLOCK_BYTES;
}
