/* The configs and options that Caliper has, and what jobprof makes of each. */
#ifndef CALIPER_CONFIG_CATALOGUE_H
#define CALIPER_CONFIG_CATALOGUE_H

#include "caliper/config/reader.h"

struct config {
    const char *name;
    unsigned groups;   /* of the options that it takes */
    unsigned features; /* of journal/environment.h: what it shows without being asked */
    const char *description;
    bool is_refused; /* then the description says what to use instead */
};

enum option_type {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_COUNT,
    OPTION_SECONDS,
    OPTION_FILTER,
    OPTION_LEVEL,
    OPTION_FORMAT,
    OPTION_REFUSED, /* unless it is false; the description says why */
};

struct option {
    const char *name;
    unsigned groups;
    enum option_type type;
    const char *description;
    unsigned features; /* what it adds to the output, unless it is false */
};

enum {
    MOST_CONFIGS = 32
};

/* Below that. */
size_t config_number(const struct config *config);

/* Each returns NULL if there is none. */
const struct config *config_named(const char *name);
const struct option *option_named(const char *name);

static inline bool config_takes(const struct config *config, const struct option *option)
{
    return option && (config->groups & option->groups);
}

/* Returns the value as the `jobprof` command takes it, to be freed. On failure it returns NULL, and
 * the reader has the error. */
char *option_check(const struct option *option, const char *value, struct reader *reader);

/* Likewise fails for a file whose name promises what the config does not write. */
bool config_check_output(const struct config *config, const char *path, struct reader *reader);

#endif
