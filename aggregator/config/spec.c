#include "config/spec.h"

#include "config/presets.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Returns whether the item is a feature or a preset, and if so applies it. */
static bool take_word(const char *item, size_t length, struct spec *spec)
{
    char *copy = xstrndup(item, length), *word = text_trim(copy), *preset = NULL;
    bool taken = features_parse(word, &spec->features, &(struct error){{0}}) == 0;
    if (!taken && (taken = (preset = preset_path(word))))
        names_add(&spec->presets, xstrdup(word));
    free(preset);
    free(copy);
    return taken;
}

/* Blames the first item that is no word of ours. */
static int refuse_word(char *rest, struct error *error)
{
    struct spec trial = {0};
    const char *word;
    do
        word = text_trim(strsep(&rest, ","));
    while (rest && take_word(word, strlen(word), &trial));
    spec_destroy(&trial);

    struct names presets;
    presets_list(&presets);
    features_parse(word, &(struct feature_change){0}, error);
    int nearest = text_nearest(word, (const char *const *)presets.items, presets.count);
    if (nearest >= 0 && !features_suggestion(word))
        preset_check(word, error);
    names_destroy(&presets);
    return -1;
}

static int check_file(char *file, struct error *error)
{
    if (is_file(file))
        return 0;
    char *first = xstrndup(file, strcspn(file, ","));
    const char *rest = file + strlen(first);
    int result = 0;
    if (*rest && is_file(first) && strpbrk(rest, "./"))
        result = fail(error, "\"%s\": only one job file can be named", file);
    else if (*rest && is_file(first))
        result = refuse_word(file + strlen(first) + 1, error);
    else if (!strpbrk(first, "./"))
        result = refuse_word(file, error);
    free(first);
    return result; /* one that does not exist is refused when it is read */
}

int spec_parse(const char *text, struct spec *spec, struct error *error)
{
    *spec = (struct spec){0};
    if (strpbrk(text, "./") && is_file(text)) {
        spec->file = xstrdup(text);
        return 0;
    }
    /* The file is what lies between the first and the last item that is no word of ours. */
    const char *start = NULL, *end = NULL;
    struct spec trial = {0};
    for (const char *item = text, *next; item; item = *next ? next + 1 : NULL) {
        next = strchrnul(item, ',');
        if (!take_word(item, (size_t)(next - item), start ? &trial : spec)) {
            start = start ? start : item;
            end = next;
        }
    }
    spec_destroy(&trial);
    if (!start)
        return 0;
    for (const char *item = end; *item++; item = strchrnul(item, ','))
        take_word(item, strcspn(item, ","), spec);
    spec->file = xstrndup(start, (size_t)(end - start));
    return check_file(spec->file, error);
}

void spec_destroy(struct spec *spec)
{
    names_destroy(&spec->presets);
    free(spec->file);
    *spec = (struct spec){0};
}
