#include "merge/gather.h"

#include "merge/stored.h"
#include "store/folder.h"
#include "store/page.h"
#include "util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_REWRITES = 32,
    MOST_FRESH_STARTS = 3,
};

static size_t worth_of_job(const struct job *job)
{
    size_t worth = 0;
    for (size_t i = 0; i < job->step_count; i++)
        worth += step_worth(&job->steps[i]);
    return worth;
}

static bool has_glimpsed_step(const struct gather *gather)
{
    for (size_t i = 0; i < gather->job.step_count; i++)
        if (gather_only_glimpses(gather, &gather->job.steps[i]))
            return true;
    return false;
}

static void leave_step(struct gather *gather, const struct error *error)
{
    gather_tell_once(gather, xstrdup(error->text));
    gather->left_a_step = true;
}

/* Rows that stay in a file are not read with it, so their damage shows only now. */
static void mend_steps(struct gather *gather, const char *folder)
{
    for (size_t i = 0; i < gather->job.step_count; i++) {
        struct profile *step = &gather->job.steps[i];
        struct error error;
        int result = names_contain(&gather->merged, profile_launch(step)->launch_id)
                         ? 0
                         : stored_mend(&gather->job, step, folder, &error);
        if (result > 0)
            names_add(&gather->merged, xstrdup(profile_launch(step)->launch_id));
        if (result < 0)
            leave_step(gather, &error);
    }
}

/* Returns 1 if any step has changed, 0 if none has, and -1 if time ran out. One that cannot be
 * updated does not hold up the others. */
static int update_steps(struct gather *gather, const char *folder, struct error *error)
{
    size_t worth = worth_of_job(&gather->job), merges = gather->merged.count;
    struct names names;
    folder_list(folder, STEP_PREFIX, "", &names);
    int result = 0;
    for (size_t i = 0; i < names.count && (!i || (result = gather_check_time(gather, error)) == 0);
         i++) {
        char *step_folder = xformat("%s/%s", folder, names.items[i]);
        if (is_folder(step_folder) && gather_step(gather, step_folder, error) < 0)
            leave_step(gather, error);
        free(step_folder);
    }
    names_destroy(&names);
    if (result == 0 && gather->rebuild)
        mend_steps(gather, folder);
    return result < 0 ? -1 : worth_of_job(&gather->job) != worth || gather->merged.count != merges;
}

/* Reads displaced files, and moves to `absorbed` those that the job now has all of. */
static void absorb_displaced(struct gather *gather, struct names *paths, struct names *absorbed)
{
    for (size_t i = 0; i < paths->count; i++)
        if (!store_refuses(
                gather_absorb(gather, paths->items[i], NULL, NULL, &(struct error){{0}})))
            names_add(absorbed, xstrdup(paths->items[i]));
    names_destroy(paths);
}

/* Jobs that share a folder take no lock, and the file that one replaces may hold the only copy of a
 * step. So that file is moved aside and read, and goes only once a later one holds all of it. */
static int write_job(struct gather *gather, const char *folder, const char *path,
                     struct names *absorbed, struct error *error)
{
    for (int rewrites = 0; rewrites < MOST_REWRITES; rewrites++) {
        struct names displaced = {0};
        size_t written = worth_of_job(&gather->job);
        job_sort_steps(&gather->job);
        int result = gather_write(gather, path, gather->job.steps, gather->job.step_count,
                                  &displaced, error);
        if (result < 0 && bundles_give_way(folder, error))
            result = gather_write(gather, path, gather->job.steps, gather->job.step_count,
                                  &displaced, error);
        absorb_displaced(gather, &displaced, absorbed);
        if (result < 0)
            return gather->may_not_write ? 0 : -1;
        gather->wrote_job = true;
        page_remove(folder); /* lest a kill leave it stale */
        temporaries_sweep(path);
        if (worth_of_job(&gather->job) == written) {
            if (absorbed->count && file_sync(folder, JOB_FILE) < 0 && errno != ENOENT)
                break;
            for (size_t i = 0; i < absorbed->count; i++)
                unlink(absorbed->items[i]);
            return 0;
        }
    }
    return 0; /* the next reader of the folder takes up the displaced files */
}

static void read_displaced(struct gather *gather, const char *folder, struct names *absorbed)
{
    struct names names, paths = {0};
    folder_list(folder, DISPLACED_PREFIX, ".h5", &names);
    for (size_t i = 0; i < names.count; i++)
        names_add(&paths, xformat("%s/%s", folder, names.items[i]));
    absorb_displaced(gather, &paths, absorbed);
    names_destroy(&names);
}

static int update_job(struct gather *gather, const char *folder, struct error *error)
{
    struct names names, absorbed = {0};
    if (folder_list(folder, STEP_PREFIX, "", &names) < 0)
        return fail(error, "%s: %s", folder, strerror(errno));
    char *path = xformat("%s/" JOB_FILE, folder);
    enum store_status status = gather_absorb(gather, path, NULL, NULL, error);
    read_displaced(gather, folder, &absorbed);
    if (status == STORE_MISSING) /* it may have been in the middle of being replaced */
        status = gather_absorb(gather, path, NULL, NULL, error);
    bool can_rebuild = names.count || absorbed.count;
    int result =
        status == STORE_DAMAGED && !can_rebuild ? -1 : gather_judge_merged(gather, status, error);

    int changed = result == 0 ? update_steps(gather, folder, error) : -1;
    if (changed < 0)
        result = -1;
    else if (!gather->job.step_count && !gather->put_off)
        result =
            fail(error,
                 "%s: holds no profile: no " JOB_FILE ", and no step-*/rank-*.h5 that can be read",
                 folder);
    else if ((changed || absorbed.count) && !has_glimpsed_step(gather))
        result = write_job(gather, folder, path, &absorbed, error);
    job_sort_steps(&gather->job);
    free(path);
    names_destroy(&absorbed);
    names_destroy(&names);
    return result;
}

/* Returns a file whose rows could not be copied into profile.h5, or NULL. */
static const struct backing *failed_backing(const struct job *job)
{
    for (size_t i = 0; i < job->step_count; i++)
        if (job->steps[i].backing && job->steps[i].backing->state != BACKING_SOUND)
            return job->steps[i].backing;
    return NULL;
}

int gather_job(struct gather *gather, const char *folder, struct error *error)
{
    for (int fresh_starts = 0;; fresh_starts++) {
        gather->was_overtaken = false;
        int result = update_job(gather, folder, error);
        const struct backing *failed = failed_backing(&gather->job);
        bool is_damaged = failed && failed->state == BACKING_DAMAGED;
        if ((!failed && !gather->was_overtaken) || fresh_starts == MOST_FRESH_STARTS ||
            (is_damaged && gather->rebuild))
            return result;
        if (is_damaged)
            gather_tell_once(gather, xformat("%s: damaged; rebuilding it", failed->path));
        gather->rebuild |= is_damaged;
        job_destroy(&gather->job);
    }
}

int gather_path(struct gather *gather, const char *path, struct error *error)
{
    if (!is_folder(path))
        return gather_file(gather, path, error);
    char *real_path = realpath(path, NULL);
    bool is_step = real_path && is_step_folder(real_path);
    int result = is_step ? gather_step(gather, real_path, error) : gather_job(gather, path, error);
    if (is_step && gather->was_overtaken) {
        gather->was_overtaken = false;
        result = gather_step(gather, real_path, error);
    }
    free(real_path);
    return result;
}

int gather_file(struct gather *gather, const char *path, struct error *error)
{
    if (stored_read(path, 0, &gather->job, error) != STORE_OK)
        return -1;
    job_sort_steps(&gather->job);
    return 0;
}

void gather_destroy(struct gather *gather)
{
    job_destroy(&gather->job);
    names_destroy(&gather->merged);
    names_destroy(&gather->told);
}
