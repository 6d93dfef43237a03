#include "merge/gather.h"

#include "analysis/digest.h"
#include "config/settings.h"
#include "merge/progress.h"
#include "merge/stored.h"
#include "store/central.h"
#include "store/folder.h"
#include "store/page.h"
#include "util/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_REWRITES = 32,
    MOST_FRESH_STARTS = 3,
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

static size_t rank_count(const struct profile *step)
{
    return step ? (size_t)step_digest(step)->ranks : 0;
}

static size_t checkpoint_ranks(const struct profile *step)
{
    return step ? (size_t)step_digest(step)->checkpoint_ranks : 0;
}

/* Of two merges of a step, the one with more stays. A rank from a checkpoint counts half. */
static size_t worth_of(const struct profile *step)
{
    return 2 * rank_count(step) - checkpoint_ranks(step);
}

static bool has_every_rank(const struct profile *step)
{
    return step && step_digest(step)->ranks == profile_launch(step)->ranks &&
           !checkpoint_ranks(step);
}

static int64_t files_merged(const struct profile *step)
{
    return step ? ((const struct merge_row *)step->merge.rows)->files : 0;
}

/* Such a file may have been mended since. */
static bool left_a_file_out(const struct profile *step)
{
    return step && step_digest(step)->files_left_out;
}

/* Sealing writes a rank's file twice, and a merge may have come in between. */
static size_t unsaved_traces(const struct profile *step)
{
    return step ? (size_t)step_digest(step)->unsaved_traces : 0;
}

/* An open file takes a descriptor and most of a megabyte. `path` is the step's own. */
static void put_step(struct gather *gather, struct profile *step, const char *step_id,
                     const char *path)
{
    if (path && gather->job.step_count >= FEW_STEPS)
        stored_lighten(step, path);
    job_put_step(&gather->job, step, step_id);
}

/* Adds those steps of a merged file that are more complete than the job's; under `step_id`, unless
 * that is NULL. Gives the launch of the first in `*launch_id`, if that points to NULL. */
static enum store_status absorb(struct gather *gather, const char *path, const char *step_id,
                                char **launch_id, struct error *error)
{
    struct job stored;
    enum store_status status = stored_read(path, gather->job.step_count, &stored, error);
    for (size_t i = 0; i < stored.step_count; i++) {
        struct profile *step = &stored.steps[i];
        const struct launch_row *launch = profile_launch(step);
        if (launch_id && !*launch_id)
            *launch_id = xstrdup(launch->launch_id);
        if (worth_of(step) > worth_of(job_find_launch(&gather->job, launch->launch_id)))
            put_step(gather, step, step_id ? step_id : launch->step_id, step_id ? path : NULL);
    }
    job_destroy(&stored);
    return status;
}

/* For a file that can be made again. Returns -1 only for one that must not be replaced. */
static int judge_merged(struct gather *gather, enum store_status status, const struct error *error)
{
    if (status == STORE_DAMAGED)
        tell_once(gather, xformat("%s; rebuilding it", error->text));
    return status == STORE_REFUSED ? -1 : 0;
}

static int check_time(const struct gather *gather, struct error *error)
{
    return gather->means.check_time ? gather->means.check_time(gather->means.context, error) : 0;
}

static int write_merged(const struct gather *gather, const char *path, const struct profile *steps,
                        size_t count, struct names *displaced, struct error *error)
{
    if (gather->must_not_write)
        return fail(error, "%s is another user's", path);
    mode_t own_umask = central_set_umask(path);
    struct store_writer *writer = store_create(path, displaced ? FILE_JOB : FILE_STEP);
    int result = 0;
    for (size_t i = 0; i < count && (!i || (result = check_time(gather, error)) == 0); i++)
        store_add(writer, &steps[i]);
    if (result == 0)
        result = store_commit_displacing(writer, displaced, error);
    else
        store_abandon(writer);
    umask(own_umask);
    return result;
}

/* Returns NULL if nothing is wrong with a step that has just been merged. Free it. */
static char *misfit_of(const struct profile *step)
{
    const struct rank_row *ranks = step->ranks.rows;
    for (size_t i = 1; i < step->ranks.count; i++)
        if (ranks[i].rank == ranks[i - 1].rank)
            return xformat("two of them hold rank %" PRId64 ", from the nodes %s and %s; move one "
                           "of those away",
                           ranks[i].rank, ranks[i - 1].node, ranks[i].node);
    const char *fault = step->ranks.count ? profile_fault(step) : NULL;
    return fault ? xstrdup(fault) : NULL;
}

/* Returns whether the files gave a step more complete than the one in `gather->job`, or with
 * `accept_equal`, one as complete. If so, it has its digest. */
static bool is_better(struct gather *gather, const struct sources *sources, struct profile *step,
                      bool accept_equal)
{
    FOR_EACH_ROW (const struct warning_row, warning, &step->warnings)
        if (warning->rank == NOT_KNOWN)
            tell_once(gather, xformat("%s/%s", sources->step_folder, warning->text));
    const struct profile *before = job_find_launch(&gather->job, sources->launch_id);
    size_t found = step->ranks.count, known = rank_count(before);
    char *fault = misfit_of(step);
    bool is_sound = !fault;
    if (fault)
        tell_once(gather,
                  xformat("%s: its files do not fit together: %s", sources->step_folder, fault));
    else if (found < known)
        tell_once(
            gather,
            xformat(
                "%s: its files hold only %zu of the %zu ranks merged before, so that merge stays",
                sources->step_folder, found, known));
    free(fault);
    if (!found || !is_sound || found < known)
        return false;
    digest_compute(step);
    if (found == known && worth_of(step) < worth_of(before))
        return false;
    return found > known || accept_equal || unsaved_traces(step) < unsaved_traces(before);
}

/* A reader leaves no merge of a step that may still be running, as its end will. */
static bool is_only_glimpsed(const struct gather *gather, const struct profile *step)
{
    return gather->may_not_write && checkpoint_ranks(step);
}

/* Once its rank files are removed, step.h5 is a step's only copy, and a slower merge that saw fewer
 * of them must not replace it. So only the process that would remove them writes it. */
static bool writes_step_file(const struct gather *gather, const struct profile *step)
{
    return gather->ends_the_step ||
           (settings_flag(&step->settings, KEY_KEEP_RANK_FILES) && !is_only_glimpsed(gather, step));
}

/* A large step needs a file even to be shown. Returns whether it has one, and sets `*result` to
 * whether that lies in its folder. */
static bool write_large(const struct gather *gather, struct step_merge *merge, const char *path,
                        int *result, struct error *error)
{
    bool keep = writes_step_file(gather, step_merge_result(merge));
    mode_t own_umask = central_set_umask(path);
    *result = gather->must_not_write ? fail(error, "%s is another user's", path)
                                     : step_merge_write(merge, path, keep, error);
    bool is_written = *result == 0;
    if (!is_written && !gather->means.team) {
        char *elsewhere = xformat("%s/jobprof-" STEP_FILE, scratch_path());
        umask(077);
        is_written = step_merge_write(merge, elsewhere, false,
                                      gather->must_not_write ? error : &(struct error){{0}}) == 0;
        free(elsewhere);
    }
    umask(own_umask);
    return is_written;
}

/* Puts the step into the job, and into the file at `path`. */
static int adopt(struct gather *gather, const struct sources *sources, struct step_merge *merge,
                 const char *path, struct error *error)
{
    struct profile *step = step_merge_result(merge);
    const char *step_id = step_id_of(sources->step_folder);
    job_name_step(&gather->job, step, step_id);
    int result = 0;
    if (!step_merge_hold(merge)) {
        if (!write_large(gather, merge, path, &result, error))
            return -1;
    } else if (writes_step_file(gather, step)) {
        result = write_merged(gather, path, step, 1, NULL, error);
    }
    put_step(gather, step, step_id, result == 0 && writes_step_file(gather, step) ? path : NULL);
    names_add(&gather->merged, xstrdup(sources->launch_id));
    return gather->may_not_write ? 0 : result;
}

static int merge_sources(struct gather *gather, const struct sources *sources, const char *path,
                         bool accept_equal, struct error *error)
{
    struct step_merge merge;
    int result = step_merge_begin(&merge, sources, &gather->means, !gather->must_not_write, error);
    struct profile *step = step_merge_result(&merge);
    if (step->warnings.count)
        progress_erase();
    if (result == 0 && is_better(gather, sources, step, accept_equal))
        result = adopt(gather, sources, &merge, path, error);
    progress_erase();
    if (merge.share.team->size > gather->most_processes)
        gather->most_processes = merge.share.team->size;
    gather->put_off += merge.gave_up;
    step_merge_end(&merge);
    return merge.gave_up ? 0 : result;
}

static int update_from_sources(struct gather *gather, const char *step_folder, const char *path,
                               bool is_known, struct error *error)
{
    struct sources sources;
    int result = sources_find(&sources, step_folder, error);
    const struct profile *best = job_find_launch(&gather->job, sources.launch_id);
    bool is_stale = gather->rebuild || (int64_t)sources.files.count != files_merged(best) ||
                    checkpoint_ranks(best);
    if (result == 0 && sources.files.count &&
        (is_stale || left_a_file_out(best) || unsaved_traces(best)))
        result = merge_sources(gather, &sources, path, is_stale, error);
    if (result == 0 && !job_find_launch(&gather->job, sources.launch_id) && !is_known &&
        !gather->others_may_seal && !gather->put_off)
        result = fail(error, "%s: holds no rank file that can be read", step_folder);
    sources_destroy(&sources);
    /* Another job that shares the folder has ended, and has put that step into profile.h5. */
    return result < 0 && gather->job.step_count && !is_folder(step_folder) ? 0 : result;
}

static bool is_done(const struct gather *gather, const char *launch_id)
{
    const struct profile *step = job_find_launch(&gather->job, launch_id);
    return !gather->rebuild && has_every_rank(step) && !unsaved_traces(step);
}

int gather_step(struct gather *gather, const char *step_folder, struct error *error)
{
    char *launch_id = step_folder_owner(step_folder), *path = xformat("%s/" STEP_FILE, step_folder);
    int result = 0;
    if (!is_done(gather, launch_id))
        result = judge_merged(
            gather, absorb(gather, path, step_id_of(step_folder), &launch_id, error), error);
    if (result == 0 && !is_done(gather, launch_id))
        result = update_from_sources(gather, step_folder, path,
                                     job_find_launch(&gather->job, launch_id) != NULL, error);
    free(launch_id);
    free(path);
    return result;
}

static size_t worth_of_job(const struct job *job)
{
    size_t worth = 0;
    for (size_t i = 0; i < job->step_count; i++)
        worth += worth_of(&job->steps[i]);
    return worth;
}

static bool has_glimpsed_step(const struct gather *gather)
{
    for (size_t i = 0; i < gather->job.step_count; i++)
        if (is_only_glimpsed(gather, &gather->job.steps[i]))
            return true;
    return false;
}

static void leave_step(struct gather *gather, const struct error *error)
{
    tell_once(gather, xstrdup(error->text));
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
    for (size_t i = 0; i < names.count && (!i || (result = check_time(gather, error)) == 0); i++) {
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
        if (absorb(gather, paths->items[i], NULL, NULL, &(struct error){{0}}) != STORE_REFUSED)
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
        int result = write_merged(gather, path, gather->job.steps, gather->job.step_count,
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
    enum store_status status = absorb(gather, path, NULL, NULL, error);
    read_displaced(gather, folder, &absorbed);
    if (status == STORE_MISSING) /* it may have been in the middle of being replaced */
        status = absorb(gather, path, NULL, NULL, error);
    bool can_rebuild = names.count || absorbed.count;
    int result = status == STORE_DAMAGED && !can_rebuild ? -1 : judge_merged(gather, status, error);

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
        int result = update_job(gather, folder, error);
        const struct backing *failed = failed_backing(&gather->job);
        bool is_damaged = failed && failed->state == BACKING_DAMAGED;
        if (!failed || fresh_starts == MOST_FRESH_STARTS || (is_damaged && gather->rebuild))
            return result;
        if (is_damaged)
            tell_once(gather, xformat("%s: damaged; rebuilding it", failed->path));
        gather->rebuild |= is_damaged;
        job_destroy(&gather->job);
    }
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
