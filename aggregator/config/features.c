#include "config/features.h"

#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The first FEATURE_COUNT are in the order of the bits of `enum feature`. */
static const char *const words[] = {"mpi",      "regions", "gpu",     "sample", "trace",
                                    "roofline", "none",    "default", "all",    "task"};
enum {
    FEATURE_COUNT = 6,
    WORD_NONE = FEATURE_COUNT
};

static int refuse_word(const char *word, struct error *error)
{
    int nearest = text_nearest(word, words, LENGTH_OF(words));
    if (nearest >= 0)
        return fail(error, "unknown feature \"%s\"; did you mean \"%s\"?", word, words[nearest]);
    char *known = features_text(~0U);
    error_set(error, "unknown feature \"%s\"; the features are %s", word, known);
    free(known);
    return -1;
}

static int apply_item(char *item, bool *enabled, unsigned *features, struct error *error)
{
    item += strspn(item, " \t");
    for (size_t length = strlen(item); length && strchr(" \t\r", item[length - 1]);)
        item[--length] = '\0';
    if (!*item)
        return 0;
    bool removes = *item == '-';
    const char *word = item + (removes || *item == '+');

    size_t index = 0;
    while (index < LENGTH_OF(words) && strcasecmp(word, words[index]) != 0)
        index++;
    if (index == LENGTH_OF(words))
        return refuse_word(word, error);
    if (index < FEATURE_COUNT)
        *features = removes ? *features & ~(1U << index) : *features | 1U << index;
    else if (removes)
        return fail(error, "\"%s\" is not a feature, so it cannot be removed", word);
    else if (index == WORD_NONE)
        *enabled = false;
    return 0;
}

int features_parse(const char *spec, bool *enabled, unsigned *features, struct error *error)
{
    if (strpbrk(spec, "./"))
        return fail(error,
                    "\"%s\" names a file, and this release reads no job files; list features "
                    "instead, as in --profile=mpi,regions",
                    spec);
    *enabled = true;
    *features = DEFAULT_FEATURES;
    char *copy = xstrdup(spec), *rest = copy;
    int result = 0;
    while (result == 0 && rest)
        result = apply_item(strsep(&rest, ","), enabled, features, error);
    free(copy);
    return result;
}

char *features_text(unsigned features)
{
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        if (features >> i & 1)
            fprintf(out, "%s%s", ftell(out) ? "," : "", words[i]);
    return buffer_close(&buffer);
}

bool features_text_has(const char *text, enum feature feature)
{
    return strstr(text, words[__builtin_ctz(feature)]) != NULL;
}
