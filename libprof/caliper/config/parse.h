/* Caliper's config strings.
 *
 *     string := empty | item ("," item)*
 *     item   := CONFIG ["(" [option ("," option)*] ")"] | option
 *     option := KEY | KEY "=" word | KEY "(" balanced text ")"
 *
 * Options are kept as "KEY=value", and a later one overrides an earlier one. What `metadata(...)`
 * holds becomes "metadata.KEY=value". */
#ifndef CALIPER_CONFIG_PARSE_H
#define CALIPER_CONFIG_PARSE_H

#include "caliper/config/catalogue.h"

#define METADATA_PREFIX "metadata."
#define NO_JSON_SPECS "is not supported: jobprof has none of the services that JSON specs describe"

/* Start it as zeros. */
struct parsed {
    struct parsed_config {
        const struct config *config;
        struct texts options;
    } * configs;
    size_t count;
    struct texts defaults; /* the options outside all brackets */
    struct texts extras; /* in turn, the name and the value of what is neither config nor option */
};

/* Destroy the result even on failure. */
bool parse_configs(struct reader *reader, struct parsed *parsed);
void parsed_destroy(struct parsed *parsed);

/* Adds one option, or the entries of `metadata`, after checking the value. */
bool parse_option(struct reader *reader, const char *key, const char *value, struct texts *options);

/* Returns the last value of a key, or NULL. */
const char *options_find(const struct texts *options, const char *key);

#endif
