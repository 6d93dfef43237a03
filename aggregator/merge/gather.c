#include "merge/gather.h"

#include "store/file.h"
#include "store/folder.h"
#include "util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_REWRITES = 8
};

/* Takes over `sentence`. */
static void tell_once(struct gather *gather, char *sentence)
{
    if (names_contain(&gather->told, sentence)) {
        free(sentence);
        return;
    }
    tell_user("%s", sentence);
    names_add(&gather->told, sentence);
}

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

/* Such a file may have been mended since. */
static bool left_a_file_out(const struct profile *step)
{
    return step && step->warnings.count &&
           ((const struct warning_row *)step->warnings.rows)->rank == NOT_KNOWN;
}

/* Reads a file that can be made again. Returns -1 only for one that must not be replaced. */
static int read_merged(struct gather *gather, const char *path, struct job *job,
                       struct error *error)
{
    enum store_status status = store_read(path, LEVEL_STEP, &job->steps, &job->step_count, error);
    if (status == STORE_DAMAGED)
        tell_once(gather, xformat("%s; rebuilding it", error->text));
    return status == STORE_REFUSED ? -1 : 0;
}

static int write_merged(const struct gather *gather, const char *path, enum file_kind kind,
                        const struct profile *steps, size_t count, struct error *error)
{
    return store_write(path, kind, steps, count, error) < 0 && !gather->may_not_write ? -1 : 0;
}

/* Returns whether the files gave a step more complete than the one in `gather->job`, or with
 * `accept_equal`, one as complete. */
static bool merge_sources(struct gather *gather, const struct sources *sources, bool accept_equal)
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
            tell_once(gather, xformat("%s/%s", sources->step_folder, warning->text));

    size_t found = step->ranks.count, known = rank_count(job_find_step(&gather->job, step_id));
    const char *fault = found ? profile_fault(step) : NULL;
    bool adopted = found && (found > known || (found == known && accept_equal)) && !fault;
    if (fault)
        tell_once(gather,
                  xformat("%s: its files do not fit together: %s", sources->step_folder, fault));
    else if (found < known)
        tell_once(
            gather,
            xformat(
                "%s: its files hold only %zu of the %zu ranks merged before, so that merge stays",
                sources->step_folder, found, known));
    if (adopted) {
        rename_step(step, step_id);
        job_put_step(&gather->job, step);
        names_add(&gather->merged, xstrdup(step_id));
    }
    partial_destroy(&partial);
    return adopted;
}

static int update_from_sources(struct gather *gather, const char *step_folder, const char *path,
                               struct error *error)
{
    const char *step_id = step_id_of(step_folder);
    const struct profile *best = job_find_step(&gather->job, step_id);
    struct sources sources;
    int result = sources_find(&sources, step_folder, error);
    bool is_stale = gather->rebuild || (int64_t)sources.files.count != files_merged(best);
    if (result == 0 && sources.files.count && (is_stale || left_a_file_out(best)) &&
        merge_sources(gather, &sources, is_stale)) {
        best = job_find_step(&gather->job, step_id);
        result = write_merged(gather, path, FILE_STEP, best, 1, error);
    }
    if (result == 0 && !best && !gather->others_may_seal)
        result = fail(error, "%s: holds no rank file that can be read", step_folder);
    sources_destroy(&sources);
    return result;
}

int gather_step(struct gather *gather, const char *step_folder, struct error *error)
{
    const char *step_id = step_id_of(step_folder);
    if (!gather->rebuild && has_every_rank(job_find_step(&gather->job, step_id)))
        return 0;

    char *path = xformat("%s/" STEP_FILE, step_folder);
    struct job stored;
    int result = read_merged(gather, path, &stored, error);
    if (rank_count(stored.steps) > rank_count(job_find_step(&gather->job, step_id))) {
        rename_step(stored.steps, step_id);
        job_put_step(&gather->job, stored.steps);
    }
    if (result == 0 && (gather->rebuild || !has_every_rank(job_find_step(&gather->job, step_id))))
        result = update_from_sources(gather, step_folder, path, error);
    job_destroy(&stored);
    free(path);
    return result;
}

static size_t ranks_in_job(const struct job *job)
{
    size_t ranks = 0;
    for (size_t i = 0; i < job->step_count; i++)
        ranks += job->steps[i].ranks.count;
    return ranks;
}

/* Returns whether any step has changed. One that cannot be updated does not hold up the others. */
static bool update_steps(struct gather *gather, const char *folder)
{
    size_t ranks = ranks_in_job(&gather->job), merges = gather->merged.count;
    struct names names;
    folder_list(folder, STEP_PREFIX, "", &names);
    for (size_t i = 0; i < names.count; i++) {
        char *step_folder = xformat("%s/%s", folder, names.items[i]);
        struct error error;
        if (is_folder(step_folder) && gather_step(gather, step_folder, &error) < 0) {
            tell_once(gather, xstrdup(error.text));
            gather->left_a_step = true;
        }
        free(step_folder);
    }
    names_destroy(&names);
    job_sort_steps(&gather->job);
    return ranks_in_job(&gather->job) != ranks || gather->merged.count != merges;
}

/* Jobs that share a folder take no lock, so this write may have replaced a fuller one. Whoever
 * writes last looks last, and makes up for it. */
static int write_job(struct gather *gather, const char *folder, const char *path,
                     struct error *error)
{
    bool rebuild = gather->rebuild;
    int result, rewrites = 0;
    gather->rebuild = false;
    do
        result =
            write_merged(gather, path, FILE_JOB, gather->job.steps, gather->job.step_count, error);
    while (result == 0 && rewrites++ < MOST_REWRITES && update_steps(gather, folder));
    gather->rebuild = rebuild;
    return result;
}

int gather_job(struct gather *gather, const char *folder, struct error *error)
{
    struct names names;
    if (folder_list(folder, STEP_PREFIX, "", &names) < 0)
        return fail(error, "%s: %s", folder, strerror(errno));
    char *path = xformat("%s/" JOB_FILE, folder);
    int result = 0;
    if (names.count)
        result = read_merged(gather, path, &gather->job, error);
    else if (file_exists(folder, JOB_FILE))
        result = gather_file(gather, path, error);

    bool changed = result == 0 && update_steps(gather, folder);
    if (result == 0 && !gather->job.step_count)
        result =
            fail(error,
                 "%s: holds no profile: no " JOB_FILE ", and no step-*/rank-*.h5 that can be read",
                 folder);
    else if (changed)
        result = write_job(gather, folder, path, error);
    free(path);
    names_destroy(&names);
    return result;
}

/* A job's folder may be called step-something too. */
static bool is_step_folder(const char *real_path)
{
    struct names steps;
    folder_list(real_path, STEP_PREFIX, "", &steps);
    bool is_step = text_starts_with(strrchr(real_path, '/') + 1, STEP_PREFIX) && !steps.count &&
                   !file_exists(real_path, JOB_FILE);
    names_destroy(&steps);
    return is_step;
}

int gather_path(struct gather *gather, const char *path, struct error *error)
{
    if (!is_folder(path))
        return gather_file(gather, path, error);
    char *real_path = realpath(path, NULL);
    int result = real_path && is_step_folder(real_path) ? gather_step(gather, real_path, error)
                                                        : gather_job(gather, path, error);
    free(real_path);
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
    names_destroy(&gather->told);
}
