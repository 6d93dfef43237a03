#include "site/scan.h"

#include "merge/progress.h"
#include "site/readers.h"
#include "store/census.h"
#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The launches that have been read, sorted. With `whole`, only those that have all their ranks. */
static struct names launches_of(const struct site_steps *all, bool whole)
{
    struct names ids = {0};
    FOR_EACH_ROW (const struct site_step, step, &all->steps)
        if (!whole || step->found_ranks == step->ranks)
            names_add(&ids, xstrdup(step->launch_id));
    names_sort(&ids);
    return ids;
}

static bool is_of_any(int top, const char *step_folder, const struct names *launches)
{
    char *id = census_step_owner(top, step_folder);
    bool is_known = id && sorted_names_contain(launches, id);
    free(id);
    return is_known;
}

static bool is_absent(int top, const char *path)
{
    int fd = census_open(top, path);
    if (fd >= 0)
        close(fd);
    return fd < 0 && errno == ENOENT;
}

/* A job that is still running, or whose end was cut off, has steps that profile.h5 lacks. */
static int read_lone_steps(const struct site_source *source, const struct names *step_folders,
                           struct site_steps *all, struct error *error)
{
    struct names launches = launches_of(all, true), files = {0}, unmerged = {0};
    for (size_t i = 0; i < step_folders->count; i++) {
        if (is_of_any(source->top, step_folders->items[i], &launches))
            continue;
        char *path = census_path(step_folders->items[i], STEP_FILE);
        if (is_absent(source->top, path))
            names_add(&unmerged, xstrdup(step_folders->items[i]));
        else
            names_add(&files, xstrdup(path));
        free(path);
    }
    int result = site_read_files(source, &files, all, error);
    names_destroy(&launches);

    launches = launches_of(all, false);
    for (size_t i = 0; i < unmerged.count; i++)
        if (!is_of_any(source->top, unmerged.items[i], &launches))
            site_skip(source, all, unmerged.items[i], SKIP_UNMERGED,
                      "not merged yet; its owner's next `jobprof report` does that");
    names_destroy(&launches);
    names_destroy(&unmerged);
    names_destroy(&files);
    return result;
}

int site_scan(const char *folder, struct site_steps *all, struct error *error)
{
    int top = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (top < 0)
        return fail(error, "%s: %s", folder, strerror(errno));
    struct site_source source = {top, folder, merge_means_of_user(false).processes};
    struct census census;
    census_create(top, &census);
    for (size_t i = 0; i < census.unreadable.count; i++)
        site_skip(&source, all, census.unreadable.items[i], SKIP_UNREADABLE,
                  census.causes.items[i]);
    int result = site_read_files(&source, &census.job_files, all, error);
    if (result == 0)
        result = read_lone_steps(&source, &census.step_folders, all, error);
    site_steps_settle(all);
    census_destroy(&census);
    close(top);
    return result;
}
