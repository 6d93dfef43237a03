/* The output of one of Caliper's configs, for a process that is flushing it. */
#ifndef CALIPER_FLUSH_H
#define CALIPER_FLUSH_H

#include "util/error.h"

#include <stdbool.h>
#include <stdint.h>

/* The config's options as KEY=value, checked by libjobprof-caliper, and a few words of that
 * library's own. Of two with one key, the later counts. */
struct flush {
    char *const *words;
    int64_t rank; /* if other ranks have outputs of their own; else NOT_KNOWN */
};

/* Each gives `otherwise` for an option that is not set. */
const char *flush_text(const struct flush *flush, const char *key, const char *otherwise);
bool flush_flag(const struct flush *flush, const char *key, bool otherwise);
double flush_number(const struct flush *flush, const char *key, double otherwise);

/* Seals the process's excerpt. If that completes the set, writes the output for all. */
int flush_run(char *const *words, struct error *error);

#endif
