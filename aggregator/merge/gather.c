#include "merge/gather.h"

#include "store/file.h"
#include "store/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A step's folder names it, so that folders from several runs can be put side by side. */
static const char *step_id_of(const char *step_folder)
{
    return strrchr(step_folder, '/') + 1 + strlen(STEP_PREFIX);
}

static void rename_step(struct profile *step, const char *step_id)
{
    struct launch_row *launch = step->launch.rows;
    free((char *)launch->step_id);
    launch->step_id = xstrdup(step_id);
}

static size_t rank_count(const struct profile *step)
{
    return step ? step->ranks.count : 0;
}

static bool has_every_rank(const struct profile *step)
{
    return step && (int64_t)step->ranks.count == profile_launch(step)->ranks;
}

static int64_t files_merged(const struct profile *step)
{
    return step ? ((const struct merge_row *)step->merge.rows)->files : 0;
}

/* Reads a file that this module can make again. Returns -1 only for one that it must not replace.
 */
static int read_merged(const char *path, struct job *job, struct error *error)
{
    enum store_status status = store_read(path, LEVEL_STEP, &job->steps, &job->step_count, error);
    if (status == STORE_DAMAGED)
        tell_user("%s; rebuilding it", error->text);
    return status == STORE_REFUSED ? -1 : 0;
}

static int write_merged(const struct gather *gather, const char *path, enum file_kind kind,
                        const struct profile *steps, size_t count, struct error *error)
{
    return store_write(path, kind, steps, count, error) < 0 && !gather->may_not_write ? -1 : 0;
}

/* Returns whether the files gave a step at least as complete as the one in `gather->job`. */
static bool merge_sources(struct gather *gather, const struct sources *sources)
{
    const char *step_id = step_id_of(sources->step_folder);
    struct partial partial;
    partial_init(&partial);
    gather->read(sources, &partial);
    partial_finish(&partial);
    struct profile *step = &partial.step;
    table_append(&step->merge, &(struct merge_row){(int64_t)sources->files.count});
    FOR_EACH_ROW (const struct warning_row, warning, &step->warnings)
        if (warning->rank == NOT_KNOWN)
            tell_user("%s/%s", sources->step_folder, warning->text);

    size_t found = step->ranks.count, known = rank_count(job_find_step(&gather->job, step_id));
    const char *fault = found ? profile_fault(step) : NULL;
    bool adopted = found && found >= known && !fault;
    if (fault)
        tell_user("%s: its files do not fit together: %s", sources->step_folder, fault);
    else if (found < known)
        tell_user("%s: its files hold only %zu of the %zu ranks merged before, so that merge stays",
                  sources->step_folder, found, known);
    if (adopted) {
        rename_step(step, step_id);
        job_put_step(&gather->job, step);
        names_add(&gather->merged, xstrdup(step_id));
    }
    partial_destroy(&partial);
    return adopted;
}

/* Returns 1 if the step in `gather->job` has changed, 0 if not, and -1 on failure. */
static int update_step(struct gather *gather, const char *step_folder, struct error *error)
{
    const char *step_id = step_id_of(step_folder);
    if (!gather->rebuild && has_every_rank(job_find_step(&gather->job, step_id)))
        return 0;

    char *path = xformat("%s/" STEP_FILE, step_folder);
    struct job stored;
    struct sources sources = {0};
    int result = read_merged(path, &stored, error);
    if (rank_count(stored.steps) > rank_count(job_find_step(&gather->job, step_id))) {
        rename_step(stored.steps, step_id);
        job_put_step(&gather->job, stored.steps);
        result = 1;
    }
    const struct profile *best = job_find_step(&gather->job, step_id);
    if (result >= 0 && (gather->rebuild || !has_every_rank(best))) {
        if (sources_find(&sources, step_folder, error) < 0)
            result = -1;
        else if (sources.files.count &&
                 (gather->rebuild || (int64_t)sources.files.count != files_merged(best)) &&
                 merge_sources(gather, &sources))
            result = write_merged(gather, path, FILE_STEP, job_find_step(&gather->job, step_id), 1,
                                  error) < 0
                         ? -1
                         : 1;
    }
    sources_destroy(&sources);
    job_destroy(&stored);
    free(path);
    return result;
}

int gather_step(struct gather *gather, const char *step_folder, struct error *error)
{
    return update_step(gather, step_folder, error) < 0 ? -1 : 0;
}

/* Returns whether any step has changed. One that cannot be updated does not hold up the others. */
static bool update_steps(struct gather *gather, const char *folder, const struct names *names)
{
    bool changed = false;
    for (size_t i = 0; i < names->count; i++) {
        char *step_folder = xformat("%s/%s", folder, names->items[i]);
        struct error error;
        int result = is_folder(step_folder) ? update_step(gather, step_folder, &error) : 0;
        if (result < 0)
            tell_user("%s", error.text);
        changed |= result != 0;
        free(step_folder);
    }
    return changed;
}

int gather_job(struct gather *gather, const char *folder, struct error *error)
{
    struct names names;
    if (folder_list(folder, STEP_PREFIX, "", &names) < 0)
        return fail(error, "%s: %s", folder, strerror(errno));
    char *path = xformat("%s/" JOB_FILE, folder);
    int result = 0;
    if (names.count)
        result = read_merged(path, &gather->job, error);
    else if (file_exists(folder, JOB_FILE))
        result = gather_file(gather, path, error);

    bool changed = result == 0 && update_steps(gather, folder, &names);
    job_sort_steps(&gather->job);
    if (result == 0 && !gather->job.step_count)
        result =
            fail(error,
                 "%s: holds no profile: no " JOB_FILE ", and no step-*/rank-*.h5 that can be read",
                 folder);
    else if (changed)
        result =
            write_merged(gather, path, FILE_JOB, gather->job.steps, gather->job.step_count, error);
    free(path);
    names_destroy(&names);
    return result;
}

int gather_file(struct gather *gather, const char *path, struct error *error)
{
    if (store_read(path, LEVEL_STEP, &gather->job.steps, &gather->job.step_count, error) !=
        STORE_OK)
        return -1;
    job_sort_steps(&gather->job);
    return 0;
}

void gather_destroy(struct gather *gather)
{
    job_destroy(&gather->job);
    names_destroy(&gather->merged);
}
