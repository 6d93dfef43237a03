#include "caliper/options.h"

#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

const char *flush_text(const struct flush *flush, const char *key, const char *otherwise)
{
    for (char *const *word = flush->words; *word; word++)
        if (text_starts_with(*word, key) && (*word)[strlen(key)] == '=')
            otherwise = *word + strlen(key) + 1;
    return otherwise;
}

bool flush_flag(const struct flush *flush, const char *key, bool otherwise)
{
    return strcmp(flush_text(flush, key, otherwise ? "true" : "false"), "true") == 0;
}

double flush_number(const struct flush *flush, const char *key, double otherwise)
{
    const char *text = flush_text(flush, key, NULL);
    return text ? strtod(text, NULL) : otherwise;
}

bool flush_shows(const struct flush *flush, unsigned feature)
{
    return ((unsigned)flush_number(flush, "features", 0) & feature) != 0;
}

bool list_holds(const char *list, const char *name)
{
    char *all = xformat(",%s,", list), *one = xformat(",%s,", name);
    bool found = strstr(all, one) != NULL;
    free(all);
    free(one);
    return found;
}
