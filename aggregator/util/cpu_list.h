/* Lists of CPUs or cores as the kernel and Slurm write them: "0-3,8". */
#ifndef UTIL_CPU_LIST_H
#define UTIL_CPU_LIST_H

#include <stdint.h>

enum {
    MOST_CPUS = 4096
};

/* Start it as {0}. */
struct cpu_mask {
    uint64_t bits[MOST_CPUS / 64];
    int64_t count;
};

/* Adds the CPUs of a list, up to the first thing in it that is none. */
void cpu_mask_add(struct cpu_mask *mask, const char *list);

/* 0 for what is no list. */
int64_t cpu_list_count(const char *list);

#endif
