#include "launch/finish.h"

#include "config/settings.h"
#include "journal/environment.h"
#include "launch/deadline.h"
#include "launch/job_index.h"
#include "launch/saved_page.h"
#include "launch/short_jobs.h"
#include "merge/gather.h"
#include "report/text/overview.h"
#include "seal/seal.h"
#include "spool/liveness.h"
#include "spool/manifest.h"
#include "store/central.h"
#include "store/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SUMMARIES = 10
};

bool finish_node(const char *spool, const char *exits, int64_t ended_unix_ms, struct names *sealed)
{
    struct error error;
    if (!manifest_exists(spool)) {
        tell_user("no profile from this node: its spool %s was removed during the run, perhaps by "
                  "systemd's RemoveIPC or by another job's epilog",
                  spool);
        return false;
    }
    if (exits_write(spool, exits, &error) < 0)
        tell_user("%s", error.text);
    if (short_job_takes_spool(spool, ended_unix_ms))
        return true;
    /* With the manifest gone, another process has just sealed it. */
    if (seal_spool(spool, true, sealed, &error) == 0 || !manifest_exists(spool))
        return true;
    spool_mark_left(spool);
    tell_user("%s", error.text);
    tell_user("the journals stay in %s; once that is mended, your next profiled step on this node "
              "or `jobprof recover` writes them out",
              spool);
    return false;
}

/* Ranks that are still missing may yet be recovered, and are merged with the others' files.
 * A merge has no trace in it. */
static bool is_disposable(const struct profile *step)
{
    return !settings_flag(&step->settings, KEY_KEEP_RANK_FILES) &&
           !(settings_features(&step->settings) & FEATURE_TRACE) &&
           !step_digest(step)->checkpoint_ranks &&
           step_digest(step)->ranks == profile_launch(step)->ranks;
}

void finish_step(const char *folder, const char *job_id, const char *step_folder)
{
    job_index_note(job_id, folder, false);
    struct gather gather = {.means = deadline_means(folder), .ends_the_step = true};
    struct error error;
    int result = gather_step(&gather, step_folder, &error);
    const struct profile *step = gather.job.step_count == 1 ? gather.job.steps : NULL;
    if (step && settings_flag(&step->settings, KEY_SUMMARY))
        overview_print_summary(stderr, step, folder);
    if (result < 0)
        tell_user("%s", error.text);
    else if (step && is_disposable(step) && file_sync(step_folder, STEP_FILE) == 0)
        step_folder_remove_rank_files(step_folder);
    gather_destroy(&gather);
}

static void summarise(const struct gather *gather, const char *folder, const char *job_id,
                      const struct names *own_folders)
{
    struct names own = {0};
    for (size_t i = 0; i < own_folders->count; i++) {
        char *launch_id = step_folder_owner(own_folders->items[i]);
        if (launch_id)
            names_add(&own, launch_id);
    }
    for (size_t i = 0, shown = 0; i < gather->job.step_count && shown < MOST_SUMMARIES; i++) {
        const struct profile *step = &gather->job.steps[i];
        const struct launch_row *launch = profile_launch(step);
        bool is_news = names_contain(&own, launch->launch_id) ||
                       (strcmp(launch->job_id, job_id) == 0 &&
                        names_contain(&gather->merged, launch->launch_id));
        if (is_news && settings_flag(&step->settings, KEY_SUMMARY)) {
            overview_print_summary(stderr, step, folder);
            shown++;
        }
    }
    names_destroy(&own);
}

/* Only the job's own, so that no two processes ever remove the same. */
static void remove_disposable_steps(const struct job *job, const char *folder, const char *job_id,
                                    const struct names *steps)
{
    bool synced = false;
    for (size_t i = 0; i < steps->count; i++) {
        char *step_folder = xformat("%s/%s", folder, steps->items[i]);
        char *launch_id = step_folder_owner(step_folder);
        const struct profile *step = job_find_launch(job, launch_id);
        if (step && is_disposable(step) && strcmp(profile_launch(step)->job_id, job_id) == 0 &&
            (synced || (synced = file_sync(folder, JOB_FILE) == 0 || errno == ENOENT)))
            step_folder_remove(step_folder, launch_id);
        free(launch_id);
        free(step_folder);
    }
}

void finish_job(const char *folder, const char *job_id, const struct names *own, bool expected,
                bool has_ended)
{
    struct names steps;
    folder_list(folder, STEP_PREFIX, "", &steps);
    /* Before the merge, which may be cut off. Without steps, a job that shares the folder has
     * gathered this one's. */
    if (steps.count || file_exists(folder, JOB_FILE))
        job_index_note(job_id, folder, has_ended);
    if (steps.count) {
        struct gather gather = {.means = deadline_means(folder), .others_may_seal = true};
        struct error error;
        int result = central_check(folder, &error) < 0 ? -1 : gather_job(&gather, folder, &error);
        summarise(&gather, folder, job_id, own);
        if (result < 0)
            tell_user("%s", error.text);
        if (gather.wrote_job) /* first, as it may open the steps' files again */
            saved_page_update(folder, &gather);
        if (result == 0)
            remove_disposable_steps(&gather.job, folder, job_id, &steps);
        gather_destroy(&gather);
    } else if (expected && !file_exists(folder, JOB_FILE)) {
        tell_user("no profile in %s: no rank was recorded, or none could be saved", folder);
    }
    names_destroy(&steps);
}
