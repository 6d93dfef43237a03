#include "config/values.h"

#include "config/features.h"
#include "config/output.h"
#include "config/quantity.h"
#include "journal/filters.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum {
    LONGEST_METADATA = 1023,
    LONGEST_SPOOL = SPOOL_PATH_MAX / 2, /* a spool's own name takes the rest */
    MOST_DIGITS = 9,
};

static char *boolean(const char *text, struct error *error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off",
                                        "on",    "n",    "y",  "0",   "1"};
    for (size_t i = 0; i < LENGTH_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return xstrdup(words[i % 2]);
    error_set(error, "\"%s\" is neither true nor false", text);
    return NULL;
}

static enum quantity quantity_of(const struct key *key)
{
    return key->type == VALUE_SIZE       ? QUANTITY_SIZE
           : key->type == VALUE_DURATION ? QUANTITY_DURATION
           : key->type == VALUE_FRACTION ? QUANTITY_FRACTION
                                         : QUANTITY_COUNT;
}

double value_number(const struct key *key, const char *text)
{
    struct error impossible;
    double value = strcmp(text, "true") == 0;
    if (key->type != VALUE_BOOLEAN)
        quantity_parse(quantity_of(key), text, &value, &impossible);
    return value;
}

static char *number(const struct key *key, const char *text, struct error *error)
{
    double value;
    if (quantity_parse(quantity_of(key), text, &value, error) < 0)
        return NULL;
    if (key->least && value < value_number(key, key->least))
        error_set(error, "%s is too little; the least is %s", text, key->least);
    else if (key->most && value > value_number(key, key->most))
        error_set(error, "%s is too much; the most is %s", text, key->most);
    else
        return quantity_text(quantity_of(key), value);
    return NULL;
}

static char *features(const char *text, struct error *error)
{
    struct feature_change change = {0};
    return features_parse(text, &change, error) < 0 ? NULL : feature_change_text(change);
}

/* Reads a number and the spaces round it. Returns -1 if there is none. */
static int64_t take_number(const char **text)
{
    *text += strspn(*text, " ");
    size_t digits = strspn(*text, "0123456789");
    if (!digits || digits > MOST_DIGITS)
        return -1;
    int64_t value = strtoll(*text, NULL, 10);
    *text += digits + strspn(*text + digits, " ");
    return value;
}

static int write_range(FILE *out, const char *item, struct error *error)
{
    const char *at = item;
    int64_t first = take_number(&at), last = -1, stride = 1;
    bool spans = *at == '-';
    if (spans) {
        at++;
        last = take_number(&at);
    }
    if (spans && *at == ':') {
        at++;
        stride = take_number(&at);
    }
    if (first < 0 || stride < 1 || *at)
        return fail(error, "\"%s\" is not a range such as 3, 0-7, 16- or 0-1023:64", item);
    if (last >= 0 && last < first)
        return fail(error, "the range \"%s\" runs backwards", item);
    fprintf(out, "%" PRId64 "%s", first, spans ? "-" : "");
    if (last >= 0)
        fprintf(out, "%" PRId64, last);
    if (stride > 1)
        fprintf(out, ":%" PRId64, stride);
    return 0;
}

static int check_call(const char *pattern, struct error *error)
{
    size_t count = 0;
    for (; recorded_mpi_calls[count]; count++)
        if (pattern_matches(pattern, recorded_mpi_calls[count], true))
            return 0;
    char *prefixed = xformat("%s%s", strncasecmp(pattern, "MPI_", 4) == 0 ? "" : "MPI_", pattern);
    int nearest = text_nearest(prefixed, recorded_mpi_calls, count);
    free(prefixed);
    if (nearest >= 0)
        return fail(error, "no recorded MPI call is named \"%s\"; did you mean \"%s\"?", pattern,
                    recorded_mpi_calls[nearest]);
    return fail(error, "no recorded MPI call is named \"%s\"", pattern);
}

static int write_item(FILE *out, const struct key *key, const char *item, struct error *error)
{
    if (key->type == VALUE_RANGES)
        return write_range(out, item, error);
    if (key->type == VALUE_CALLS && check_call(item, error) < 0)
        return -1;
    if (key->type == VALUE_PROGRAMS && strchr(item, '/'))
        return fail(error, "\"%s\": give the program's name without its folder", item);
    size_t length = strlen(item), backslashes = 0;
    while (backslashes < length && item[length - 1 - backslashes] == '\\')
        backslashes++;
    if (backslashes % 2)
        return fail(error, "\"%s\" ends in a backslash; write two for a plain one", item);
    fputs(item, out);
    return 0;
}

static char *list(const struct key *key, const char *text, struct error *error)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    bool reaches_ranks = key < keys + FIRST_SITE_KEY || key->type == VALUE_PROGRAMS;
    int result = 0;
    for (const char *end; result == 0 && *text; text = end + (*end == ',')) {
        end = pattern_end(text);
        char *copy = xstrndup(text, (size_t)(end - text)), *item = text_trim(copy);
        if (*item && ftell(out))
            fputc(',', out);
        if (*item)
            result = write_item(out, key, item, error);
        if (result == 0 && ftell(out) >= FILTER_BYTES && reaches_ranks)
            result = fail(error, "the list is longer than %d bytes", FILTER_BYTES - 1);
        free(copy);
    }
    char *items = buffer_close(&buffer);
    if (result == 0)
        return items;
    free(items);
    return NULL;
}

static char *ranges(const struct key *key, const char *text, struct error *error)
{
    if (strcasecmp(text, "all") == 0)
        return xstrdup("all");
    char *items = list(key, strcasecmp(text, "none") == 0 ? "" : text, error);
    if (!items || *items)
        return items;
    free(items);
    return xstrdup("none");
}

static char *folder(const char *text, struct error *error)
{
    if (*text != '/')
        error_set(error, "\"%s\" must begin at the root", text);
    else if (strlen(text) > LONGEST_SPOOL)
        error_set(error, "the folder's name is longer than %d bytes", LONGEST_SPOOL);
    else
        return path_absolute(text);
    return NULL;
}

static char *trimmed_value(const struct key *key, const char *text, struct error *error)
{
    switch (key->type) {
    case VALUE_BOOLEAN:
        return boolean(text, error);
    case VALUE_NAME:
        return xstrdup(text);
    case VALUE_FEATURES:
        return features(text, error);
    case VALUE_RANGES:
        return ranges(key, text, error);
    default:
        return key_holds_list(key) ? list(key, text, error) : number(key, text, error);
    }
}

char *value_normalise(const struct key *key, const char *text, struct error *error)
{
    if (key->type == VALUE_OUTPUT)
        return output_check(text, error) < 0 ? NULL : xstrdup(text);
    if (key->type == VALUE_OWN_FOLDER && text_starts_with(text, "~/"))
        return xstrdup(text);
    if (key->type == VALUE_FOLDER || key->type == VALUE_OWN_FOLDER)
        return folder(text, error);
    if (key->type == VALUE_METADATA && strlen(text) <= LONGEST_METADATA)
        return xstrdup(text);
    if (key->type == VALUE_METADATA) {
        error_set(error, "the value is longer than %d bytes", LONGEST_METADATA);
        return NULL;
    }
    char *copy = xstrdup(text), *value = trimmed_value(key, text_trim(copy), error);
    free(copy);
    return value;
}

char *value_describe(const struct key *key)
{
    static const char *const names[] = {
        [VALUE_BOOLEAN] = "boolean",   [VALUE_COUNT] = "number",      [VALUE_SIZE] = "size",
        [VALUE_DURATION] = "time",     [VALUE_FRACTION] = "fraction", [VALUE_NAME] = "name",
        [VALUE_OUTPUT] = "folder",     [VALUE_FOLDER] = "folder",     [VALUE_METADATA] = "mapping",
        [VALUE_FEATURES] = "features", [VALUE_RANGES] = "ranges",     [VALUE_PATTERNS] = "patterns",
        [VALUE_PROGRAMS] = "patterns", [VALUE_CALLS] = "patterns",    [VALUE_OWN_FOLDER] = "folder",
    };
    if (key->most)
        return xformat("%s, %s to %s", names[key->type], key->least, key->most);
    return key->least ? xformat("%s, from %s", names[key->type], key->least)
                      : xstrdup(names[key->type]);
}
