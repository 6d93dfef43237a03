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
    uint32_t journal_bytes, trace_bytes, region_depth;
    struct filter regions;
};

extern struct options options __attribute__((visibility("hidden")));

/* Copies them from the environment, which the program may yet overwrite. Returns false if the site
 * leaves this program out. */
bool options_read(void);

/* The same for what only a traced process needs. */
void options_read_trace(void);

/* For a source's own settings, from the variables of those names. `limit` stays as it is unless the
 * variable holds a number in that range. */
struct filter options_read_filter(const char *include, const char *exclude, bool any_case);
void options_read_limit(const char *variable, uint32_t least, uint32_t most, uint32_t *limit);

/* Returns whether a rank records the costly features. Call it at start-up. */
bool options_choose_rank(int64_t rank);

bool filter_admits(const struct filter *filter, const char *name);

#endif
