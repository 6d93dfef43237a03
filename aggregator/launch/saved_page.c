#include "launch/saved_page.h"

#include "config/settings.h"
#include "report/report.h"
#include "store/folder.h"
#include "store/modes.h"
#include "store/page.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    MOST_REWRITES = 8
};

static bool wants_page(const struct job *job)
{
    for (size_t i = 0; i < job->step_count; i++)
        if (settings_flag(&job->steps[i].settings, KEY_HTML))
            return true;
    return false;
}

static int write_page(const char *folder, struct job *job, struct error *error)
{
    struct buffer page;
    int result = report_html(buffer_open(&page), job, &(struct report_options){0}, error);
    buffer_close(&page);
    if (result == 0) {
        char *path = xformat("%s/" PAGE_FILE, folder);
        mode_t own_umask = profile_set_umask(path);
        result = file_write(folder, PAGE_FILE, page.text, error);
        if (result < 0 && bundles_give_way(folder, error))
            result = file_write(folder, PAGE_FILE, page.text, error);
        umask(own_umask);
        free(path);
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

/* One that is absent is being replaced, by a job that will write the page next. */
static bool was_replaced(const char *path, struct stat *seen)
{
    struct stat before = *seen;
    return stat(path, seen) == 0 && !file_is_same(seen, &before);
}

/* A job that shares the folder may have ended meanwhile, and our page may have replaced its own.
 * Whoever replaces or removes ours in turn answers for the page from then on. */
void saved_page_update(const char *folder, struct gather *gather)
{
    char *path = xformat("%s/" JOB_FILE, folder), *page_path = xformat("%s/" PAGE_FILE, folder);
    struct stat seen = gather->written, page;
    if (!gather->wrote_job)
        stat(path, &seen);
    bool has_page = replace_page(folder, &gather->job);
    for (int rewrites = 0; has_page && stat(page_path, &page) == 0 && was_replaced(path, &seen);
         rewrites++) {
        struct gather later = {0};
        if (rewrites < MOST_REWRITES)
            gather_file(&later, path, &(struct error){{0}});
        has_page = file_is_still(path, &seen) && file_is_still(page_path, &page) &&
                   replace_page(folder, &later.job);
        gather_destroy(&later);
    }
    free(page_path);
    free(path);
}
