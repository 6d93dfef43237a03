#include "config/presets.h"

#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define PRESET_FOLDER "share/jobprof/presets"
#define PRESET_SUFFIX ".yaml"

void presets_list(struct names *names)
{
    char *folder = path_installed(PRESET_FOLDER);
    folder_list(folder, "", PRESET_SUFFIX, names);
    for (size_t i = 0; i < names->count; i++)
        names->items[i][strlen(names->items[i]) - strlen(PRESET_SUFFIX)] = '\0';
    free(folder);
}

char *preset_path(const char *name)
{
    struct names names;
    presets_list(&names);
    char *folder = path_installed(PRESET_FOLDER), *path = NULL;
    for (size_t i = 0; !path && i < names.count; i++)
        if (strcasecmp(names.items[i], name) == 0)
            path = xformat("%s/%s" PRESET_SUFFIX, folder, names.items[i]);
    free(folder);
    names_destroy(&names);
    return path;
}

int preset_check(const char *name, struct error *error)
{
    char *path = preset_path(name);
    bool exists = path || !*name;
    free(path);
    if (exists)
        return 0;
    struct names names;
    presets_list(&names);
    int nearest = text_nearest(name, (const char *const *)names.items, names.count);
    char *list = names_join(&names, ", ");
    if (nearest >= 0)
        error_set(error, "unknown preset \"%s\"; did you mean \"%s\"?", name, names.items[nearest]);
    else
        error_set(error, "unknown preset \"%s\"; the presets are %s", name, list);
    free(list);
    names_destroy(&names);
    return -1;
}
