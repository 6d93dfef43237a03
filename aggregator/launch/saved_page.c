#include "launch/saved_page.h"

#include "config/settings.h"
#include "merge/gather.h"
#include "report/html.h"
#include "store/central.h"
#include "store/folder.h"
#include "store/page.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    MOST_REWRITES = 4
};

/* An automatic profile from before there was such a key gets what it would get today. */
static bool step_wants_page(const struct table *settings)
{
    if (!settings_find(settings, keys[KEY_HTML].name))
        return !settings_flag(settings, KEY_AUTOMATIC);
    return settings_flag(settings, KEY_HTML);
}

static bool wants_page(const struct job *job)
{
    for (size_t i = 0; i < job->step_count; i++)
        if (step_wants_page(&job->steps[i].settings))
            return true;
    return false;
}

static int write_page(const char *folder, struct job *job, struct error *error)
{
    struct buffer page;
    int result = report_html(buffer_open(&page), job, &(struct report_options){0}, error);
    buffer_close(&page);
    if (result == 0) {
        mode_t own_umask = central_set_umask(folder);
        result = file_write(folder, PAGE_FILE, page.text, error);
        umask(own_umask);
    }
    free(page.text);
    return result;
}

/* The old page goes first, so that neither a failure nor a kill leaves it. Returns whether there is
 * a new one. */
static bool replace_page(const char *folder, struct job *job)
{
    bool is_free = page_remove(folder);
    if (!wants_page(job))
        return false;
    struct error error;
    int result = is_free ? write_page(folder, job, &error)
                         : fail(&error, "%s/" PAGE_FILE " is not jobprof's, so it stays", folder);
    if (result < 0)
        tell_user("no web page: %s", error.text);
    return result == 0;
}

/* Returns whether the file is not the one in `*seen`, which it then updates. One that is absent is
 * being replaced, by a job that will write the page next. */
static bool was_replaced(const char *path, struct stat *seen)
{
    struct stat before = *seen;
    return stat(path, seen) == 0 &&
           (seen->st_ino != before.st_ino || seen->st_size != before.st_size);
}

void saved_page_update(const char *folder, struct job *job)
{
    char *path = xformat("%s/" JOB_FILE, folder);
    struct stat seen = {0};
    if (wants_page(job))
        was_replaced(path, &seen);
    bool has_page = replace_page(folder, job);

    /* A job that shares the folder has ended meanwhile, and our page may have replaced its own. */
    for (int rewrites = 0; has_page && was_replaced(path, &seen); rewrites++) {
        struct gather later = {0};
        if (rewrites < MOST_REWRITES)
            gather_file(&later, path, &(struct error){{0}});
        has_page = replace_page(folder, &later.job);
        gather_destroy(&later);
    }
    free(path);
}
