#include "util/cpu_list.h"

#include <ctype.h>
#include <stdlib.h>

void cpu_mask_add(struct cpu_mask *mask, const char *list)
{
    for (char *end; isdigit((unsigned char)*list); list = end + (*end == ',')) {
        unsigned long first = strtoul(list, &end, 10), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtoul(end + 1, &end, 10);
        for (unsigned long cpu = first; cpu <= last && cpu < MOST_CPUS; cpu++)
            cpu_mask_set(mask, (int)cpu);
    }
}

int64_t cpu_list_count(const char *list)
{
    struct cpu_mask mask = {0};
    cpu_mask_add(&mask, list);
    return mask.count;
}
