#include "export/format.h"

#include "util/text.h"

#include <stdlib.h>

static const struct export_format *const formats[] = {&perfetto_format, &chrome_format};

const struct export_format *export_format_find(const char *name, struct error *error)
{
    struct names names = {0};
    for (size_t i = 0; name && i < LENGTH_OF(formats); i++)
        if (strcmp(name, formats[i]->name) == 0)
            return formats[i];
    for (size_t i = 0; i < LENGTH_OF(formats); i++)
        names_add(&names, xstrdup(formats[i]->name));
    int nearest = name ? text_nearest(name, (const char *const *)names.items, names.count) : -1;
    char *choice = names_join(&names, " or ");
    if (!name)
        error_set(error, "name a format with --format: %s", choice);
    else if (nearest >= 0)
        error_set(error, "unknown format \"%s\" (did you mean \"%s\"?)", name,
                  names.items[nearest]);
    else
        error_set(error, "unknown format \"%s\": use %s", name, choice);
    free(choice);
    names_destroy(&names);
    return NULL;
}
