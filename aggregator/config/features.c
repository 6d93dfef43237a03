#include "config/features.h"

#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The first FEATURE_COUNT are in the order of the bits of `enum feature`. The last of each group
 * are how YAML says no and yes. */
static const char *const words[] = {"mpi", "regions", "gpu", "sample", "trace", "roofline",
                                    "io",  "none",    "off", "no",     "false", "default",
                                    "all", "task",    "on",  "yes",    "true"};
enum {
    FEATURE_COUNT = 7,
    FIRST_WORD_FOR_ON = FEATURE_COUNT + 4,
};

const char *features_suggestion(const char *item)
{
    int nearest = text_nearest(item + (*item == '-' || *item == '+'), words, LENGTH_OF(words));
    return nearest >= 0 ? words[nearest] : NULL;
}

static int refuse_word(const char *word, struct error *error)
{
    const char *meant = features_suggestion(word);
    if (meant)
        return fail(error, "unknown feature \"%s\"; did you mean \"%s\"?", word, meant);
    char *known = features_text(~0U);
    error_set(error, "unknown feature \"%s\"; the features are %s", word, known);
    free(known);
    return -1;
}

static int apply_item(const char *item, struct feature_change *change, struct error *error)
{
    if (!*item)
        return 0;
    bool removes = *item == '-';
    const char *word = item + (removes || *item == '+');

    size_t index = 0;
    while (index < LENGTH_OF(words) && strcasecmp(word, words[index]) != 0)
        index++;
    if (index == LENGTH_OF(words))
        return refuse_word(word, error);
    if (index >= FEATURE_COUNT && removes)
        return fail(error, "\"%s\" is not a feature, so it cannot be removed", word);
    unsigned bit = index < FEATURE_COUNT ? 1U << index : 0;
    change->added = removes ? change->added & ~bit : change->added | bit;
    change->removed = removes ? change->removed | bit : change->removed & ~bit;
    change->off |= !bit && index < FIRST_WORD_FOR_ON;
    return 0;
}

int features_parse(const char *list, struct feature_change *change, struct error *error)
{
    char *copy = xstrdup(list), *rest = copy;
    int result = 0;
    while (result == 0 && rest)
        result = apply_item(text_trim(strsep(&rest, ",")), change, error);
    free(copy);
    return result;
}

unsigned features_added(const char *list)
{
    struct feature_change change = {0};
    features_parse(list, &change, &(struct error){{0}});
    return change.added;
}

char *feature_change_text(struct feature_change change)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    fputs(change.off ? "none" : "", out);
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        if ((change.added | change.removed) >> i & 1)
            fprintf(out, "%s%s%s", ftell(out) ? "," : "", change.added >> i & 1 ? "" : "-",
                    words[i]);
    return buffer_close(&buffer);
}

char *features_text(unsigned features)
{
    return feature_change_text((struct feature_change){.added = features});
}
