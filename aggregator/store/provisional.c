/* A mark is an empty file, .provisional-<run>.<new levels>. */
#include "store/provisional.h"

#include "store/folder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool go_up(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash && *path;
}

int provisional_new_levels(const char *folder)
{
    char *path = xstrdup(folder);
    int levels = 0;
    for (bool has_more = true; has_more && !is_folder(path); has_more = go_up(path))
        levels++;
    free(path);
    return levels;
}

void provisional_mark(const char *step_folder, const char *run_id, int new_levels)
{
    char *path = xformat("%s/" PROVISIONAL_PREFIX "%s.%d", step_folder, run_id, new_levels);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0)
        close(fd);
    free(path);
}

/* Returns the most new levels that any of its nodes saw. */
static long withdraw_step(const char *step_folder, const char *mark_prefix)
{
    struct names marks;
    folder_list(step_folder, mark_prefix, "", &marks);
    long levels =
        marks.count ? strtol(marks.items[marks.count - 1] + strlen(mark_prefix), NULL, 10) : 0;
    char *launch_id = marks.count ? step_folder_owner(step_folder) : NULL;
    if (launch_id)
        step_folder_remove(step_folder, launch_id);
    free(launch_id);
    names_destroy(&marks);
    return levels;
}

void provisional_withdraw(const char *folder, const char *run_id)
{
    char *mark_prefix = xformat(PROVISIONAL_PREFIX "%s.", run_id), *path = xstrdup(folder);
    struct names steps;
    long new_levels = 0;
    folder_list(folder, STEP_PREFIX, "", &steps);
    for (size_t i = 0; i < steps.count; i++) {
        char *step_folder = xformat("%s/%s", folder, steps.items[i]);
        long levels = withdraw_step(step_folder, mark_prefix);
        new_levels = levels > new_levels ? levels : new_levels;
        free(step_folder);
    }
    while (new_levels-- > 0 && rmdir(path) == 0 && go_up(path))
        continue;
    names_destroy(&steps);
    free(path);
    free(mark_prefix);
}
