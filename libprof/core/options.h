/* The settings that reach a rank, beyond its features: filters and limits. */
#ifndef CORE_OPTIONS_H
#define CORE_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* Lists as journal/filters.h has them, or NULL. */
struct filter {
    const char *include, *exclude;
    bool any_case;
};

struct options {
    uint32_t journal_bytes, trace_bytes, region_depth, sample_hz;
    bool reads_counters, counts_exactly;
    struct filter regions, mpi_calls;
};

extern struct options options __attribute__((visibility("hidden")));

/* Copies them from the environment, which the program may yet overwrite. Returns false if the site
 * leaves this program out. */
bool options_read(void);

/* The same for what only a traced or a sampled process needs. */
void options_read_trace(void);
void options_read_sample(void);

/* Returns whether a rank records the costly features. Call it at start-up. */
bool options_choose_rank(int64_t rank);

bool filter_admits(const struct filter *filter, const char *name);

#endif
