#include "store/modes.h"

#include "store/central.h"
#include "store/folder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A file that a job made shows its umask, by what it withholds from the group and from others. */
static void add_umask_of(const char *folder, const char *name, int *mask)
{
    char *path = xformat("%s/%s", folder, name);
    struct stat status;
    if (stat(path, &status) == 0)
        *mask = (*mask < 0 ? 0 : *mask) | (int)(~status.st_mode & 066);
    free(path);
}

/* Returns -1 if nothing in the folder, a job's or a step's, tells. */
static int umask_of_folder(const char *folder)
{
    int mask = -1;
    add_umask_of(folder, OWNER_FILE, &mask);
    if (mask >= 0)
        return mask;
    add_umask_of(folder, JOB_FILE, &mask); /* it may have steps whose folders are gone */
    struct names steps;
    folder_list(folder, STEP_PREFIX, "", &steps);
    for (size_t i = 0; i < steps.count; i++) {
        char *owner = xformat("%s/" OWNER_FILE, steps.items[i]);
        add_umask_of(folder, owner, &mask);
        free(owner);
    }
    names_destroy(&steps);
    return mask;
}

mode_t profile_set_umask(const char *path)
{
    mode_t before = central_set_umask(path);
    char *folder = xformat("%.*s.", (int)(basename(path) - path), path);
    int mask = central_contains(path) ? -1 : umask_of_folder(folder);
    if (mask >= 0)
        umask((mode_t)mask);
    free(folder);
    return before;
}
