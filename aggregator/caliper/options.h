/* What a flush of one of Caliper's configs was asked for. */
#ifndef CALIPER_OPTIONS_H
#define CALIPER_OPTIONS_H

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

/* Whether the config or its options ask for that `enum feature`. */
bool flush_shows(const struct flush *flush, unsigned feature);

/* Whether a list with commas between its names holds this one. */
bool list_holds(const char *list, const char *name);

#endif
