#include "merge/gather_step.h"

#include "config/settings.h"
#include "merge/copy.h"
#include "merge/digest.h"
#include "merge/progress.h"
#include "merge/stored.h"
#include "model/warnings.h"
#include "store/folder.h"
#include "store/modes.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void gather_tell_once(struct gather *gather, char *sentence)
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

size_t step_worth(const struct profile *step)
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

enum store_status gather_absorb(struct gather *gather, const char *path, const char *step_id,
                                char **launch_id, struct error *error)
{
    struct job stored;
    enum store_status status = stored_read(path, gather->job.step_count, &stored, error);
    for (size_t i = 0; i < stored.step_count; i++) {
        struct profile *step = &stored.steps[i];
        const struct launch_row *launch = profile_launch(step);
        if (launch_id && !*launch_id)
            *launch_id = xstrdup(launch->launch_id);
        if (step_worth(step) > step_worth(job_find_launch(&gather->job, launch->launch_id)))
            put_step(gather, step, step_id ? step_id : launch->step_id, step_id ? path : NULL);
    }
    job_destroy(&stored);
    return status;
}

int gather_judge_merged(struct gather *gather, enum store_status status, const struct error *error)
{
    if (status == STORE_DAMAGED)
        gather_tell_once(gather, xformat("%s; rebuilding it", error->text));
    return store_refuses(status) ? -1 : 0;
}

int gather_check_time(const struct gather *gather, struct error *error)
{
    return gather->means.check_time ? gather->means.check_time(gather->means.context, error) : 0;
}

int gather_write(struct gather *gather, const char *path, const struct profile *steps, size_t count,
                 struct names *displaced, struct error *error)
{
    if (gather->must_not_write)
        return fail(error, "%s is another user's", path);
    mode_t own_umask = profile_set_umask(path);
    struct store_writer *writer = store_create(path, displaced ? FILE_JOB : FILE_STEP);
    store_copy_with(writer, copy_in_shares, &gather->means);
    int result = 0;
    for (size_t i = 0; i < count && (!i || (result = gather_check_time(gather, error)) == 0); i++)
        store_add(writer, &steps[i]);
    if (result == 0)
        result =
            store_commit_displacing(writer, displaced, displaced ? &gather->written : NULL, error);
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
static bool is_better(struct gather *gather, const struct rank_files *files, struct profile *step,
                      bool accept_equal)
{
    FOR_EACH_ROW (const struct warning_row, warning, &step->warnings)
        if (gap_with_code(warning->code) == &gap_file_left_out)
            gather_tell_once(gather, xformat("%s/%s", files->step_folder, warning->text));
    const struct profile *before = job_find_launch(&gather->job, files->launch_id);
    size_t found = step->ranks.count, known = rank_count(before);
    char *fault = misfit_of(step);
    bool is_sound = !fault;
    if (fault)
        gather_tell_once(
            gather, xformat("%s: its files do not fit together: %s", files->step_folder, fault));
    else if (found < known)
        gather_tell_once(
            gather,
            xformat(
                "%s: its files hold only %zu of the %zu ranks merged before, so that merge stays",
                files->step_folder, found, known));
    free(fault);
    if (!found || !is_sound || found < known)
        return false;
    digest_compute(step);
    if (found == known && step_worth(step) < step_worth(before))
        return false;
    return found > known || accept_equal || unsaved_traces(step) < unsaved_traces(before);
}

bool gather_only_glimpses(const struct gather *gather, const struct profile *step)
{
    return gather->may_not_write && checkpoint_ranks(step);
}

/* Once its rank files are removed, step.h5 is a step's only copy, and a slower merge that saw fewer
 * of them must not replace it. So only the process that would remove them writes it. */
static bool writes_step_file(const struct gather *gather, const struct profile *step)
{
    return gather->ends_the_step || (settings_flag(&step->settings, KEY_KEEP_RANK_FILES) &&
                                     !gather_only_glimpses(gather, step));
}

static bool makes_room(const char *step_file, const struct error *error)
{
    char *folder = path_beside(step_file, "..");
    bool may_have_room = bundles_give_way(folder, error);
    free(folder);
    return may_have_room;
}

/* A large step needs a file even to be shown. Returns whether it has one, and sets `*result` to
 * whether that lies in its folder. */
static bool write_large(const struct gather *gather, struct step_merge *merge, const char *path,
                        int *result, struct error *error)
{
    bool keep = writes_step_file(gather, step_merge_result(merge));
    mode_t own_umask = profile_set_umask(path);
    *result = gather->must_not_write ? fail(error, "%s is another user's", path)
                                     : step_merge_write(merge, path, keep, error);
    if (*result < 0 && makes_room(path, error))
        *result = step_merge_write(merge, path, keep, error);
    bool is_written = *result == 0;
    if (!is_written && !gather->means.crew) {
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
static int adopt(struct gather *gather, const struct rank_files *files, struct step_merge *merge,
                 const char *path, struct error *error)
{
    struct profile *step = step_merge_result(merge);
    const char *step_id = step_id_of(files->step_folder);
    job_name_step(&gather->job, step, step_id);
    int result = 0;
    if (!step_merge_hold(merge)) {
        if (!write_large(gather, merge, path, &result, error))
            return -1;
    } else if (writes_step_file(gather, step)) {
        result = gather_write(gather, path, step, 1, NULL, error);
        if (result < 0 && makes_room(path, error))
            result = gather_write(gather, path, step, 1, NULL, error);
    }
    put_step(gather, step, step_id, result == 0 && writes_step_file(gather, step) ? path : NULL);
    names_add(&gather->merged, xstrdup(files->launch_id));
    return gather->may_not_write ? 0 : result;
}

/* The step's own end has merged them into the file at `path` since they were listed. */
static bool were_disposed_of(const struct rank_files *files, const char *path)
{
    const char *first = files->names.items[0];
    return !text_starts_with(first, CHECKPOINT_PREFIX) && !file_exists(files->step_folder, first) &&
           access(path, F_OK) == 0;
}

static int merge_files(struct gather *gather, const struct rank_files *files, const char *path,
                       bool accept_equal, struct error *error)
{
    struct step_merge merge;
    int result = step_merge_begin(&merge, files, &gather->means, !gather->must_not_write, error);
    struct profile *step = step_merge_result(&merge);
    if (step->warnings.count)
        progress_erase();
    bool was_overtaken =
        step->warnings.count && (rank_files_are_gone(files) || were_disposed_of(files, path));
    gather->was_overtaken |= was_overtaken;
    if (result == 0 && !was_overtaken && is_better(gather, files, step, accept_equal))
        result = adopt(gather, files, &merge, path, error);
    progress_erase();
    if (merge.share.crew->size > gather->most_processes)
        gather->most_processes = merge.share.crew->size;
    gather->put_off += merge.gave_up;
    step_merge_end(&merge);
    return merge.gave_up ? 0 : result;
}

static int update_from_files(struct gather *gather, const char *step_folder, const char *path,
                             bool is_known, struct error *error)
{
    struct rank_files files;
    int result = rank_files_find(&files, step_folder, error);
    const struct profile *best = job_find_launch(&gather->job, files.launch_id);
    bool is_stale = gather->rebuild || (int64_t)files.names.count != files_merged(best) ||
                    checkpoint_ranks(best);
    if (result == 0 && files.names.count &&
        (is_stale || left_a_file_out(best) || unsaved_traces(best)))
        result = merge_files(gather, &files, path, is_stale, error);
    if (result == 0 && !job_find_launch(&gather->job, files.launch_id) && !is_known &&
        !gather->others_may_seal && !gather->put_off && !gather->was_overtaken)
        result = fail(error, "%s: holds no rank file that can be read", step_folder);
    if (result < 0 && gather->job.step_count && rank_files_are_gone(&files))
        result = 0;
    rank_files_destroy(&files);
    return result;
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
        result = gather_judge_merged(
            gather, gather_absorb(gather, path, step_id_of(step_folder), &launch_id, error), error);
    if (result == 0 && !is_done(gather, launch_id))
        result = update_from_files(gather, step_folder, path,
                                   job_find_launch(&gather->job, launch_id) != NULL, error);
    free(launch_id);
    free(path);
    return result;
}
