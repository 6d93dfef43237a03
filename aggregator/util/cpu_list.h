/* Lists of CPUs or cores as the kernel and Slurm write them: "0-3,8". */
#ifndef UTIL_CPU_LIST_H
#define UTIL_CPU_LIST_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MOST_CPUS = 4096
};

/* Start it as {0}. */
struct cpu_mask {
    uint64_t bits[MOST_CPUS / 64];
    int64_t count;
};

static inline bool cpu_mask_has(const struct cpu_mask *mask, int cpu)
{
    return mask->bits[cpu / 64] >> cpu % 64 & 1;
}

static inline void cpu_mask_set(struct cpu_mask *mask, int cpu)
{
    mask->count += !cpu_mask_has(mask, cpu);
    mask->bits[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

/* Adds the CPUs of a list, up to the first thing in it that is none. */
void cpu_mask_add(struct cpu_mask *mask, const char *list);

/* 0 for what is no list. */
int64_t cpu_list_count(const char *list);

#endif
