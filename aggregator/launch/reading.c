#include "launch/reading.h"

#include "launch/locate.h"
#include "launch/saved_page.h"
#include "launch/usual_folders.h"
#include "live/session.h"
#include "live/slurm_job.h"
#include "merge/filter.h"
#include "merge/progress.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_of_job(const struct profile *step, const char *job_id)
{
    return strcmp(profile_launch(step)->job_id, job_id) == 0;
}

/* A folder with none of a job's steps, but its very name, was given that on purpose. */
static bool was_renamed_for(const struct job *job, const char *folder, const char *job_id)
{
    for (size_t i = 0; i < job->step_count; i++)
        if (is_of_job(&job->steps[i], job_id))
            return false;
    char *name = xformat("jobprof-%s", job_id);
    bool has_name = strcmp(basename(folder), name) == 0;
    free(name);
    return has_name;
}

static void take_own_steps(struct job *from, const char *path, const char *job_id, struct job *job)
{
    bool takes_all = !job_id || was_renamed_for(from, path, job_id);
    if (takes_all && !job->step_count) {
        *job = *from;
        *from = (struct job){0};
    }
    for (size_t i = 0; i < from->step_count; i++)
        if (takes_all || is_of_job(&from->steps[i], job_id))
            job_put_step(job, &from->steps[i], profile_launch(&from->steps[i])->step_id);
}

int location_read(const struct location *location, struct job *job, bool *lacks_steps,
                  struct error *error)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < location->paths.count; i++) {
        struct gather gather = gather_to_read(location->paths.items[i]);
        result = profile_gather(&gather, location->paths.items[i], error);
        take_own_steps(&gather.job, location->paths.items[i], location->job_id, job);
        *lacks_steps |= gather.left_a_step;
        gather_destroy(&gather);
    }
    if (result < 0)
        return -1;
    if (!job->step_count)
        return fail(error, "%s holds only other jobs' steps, and none of job %s",
                    location->paths.items[0], location->job_id);
    job_sort_steps(job);
    return job_filter(job, &(struct filter){.steps = location->step_id}, error);
}

int profile_read(const char *argument, struct job *job, bool *lacks_steps, struct error *error)
{
    *job = (struct job){0};
    struct location location;
    int result = location_find(argument, &location, error);
    if (result == 0)
        result = location_read(&location, job, lacks_steps, error);
    location_destroy(&location);
    return result;
}

int profile_read_live(const char *argument, struct job *job, struct error *error)
{
    struct names folders = {0};
    bool is_job = !is_folder(argument) || !folder_holds_profile(argument);
    char *name = xstrndup(argument, is_job ? strcspn(argument, ".") : SIZE_MAX);
    is_job &= slurm_job_is_named(name) || text_starts_with(name, "run-");
    char *job_id = is_job && location_has_ended(name)
                       ? NULL
                       : session_checkpoint(is_job ? name : argument, &folders);
    struct location location;
    int result = location_find_with(argument, is_job ? job_id : NULL, &folders, &location, error);
    *job = (struct job){0};
    if (result == 0)
        result = location_read(&location, job, &(bool){false}, error);
    location_destroy(&location);
    names_destroy(&folders);
    free(job_id);
    free(name);
    return result;
}

struct gather gather_to_read(const char *path)
{
    /* An administrator who looks at a user's profile must leave no file of root's in it. */
    struct stat status;
    return (struct gather){
        .means = merge_means_of_user(false),
        .may_not_write = true,
        .must_not_write = geteuid() == 0 && stat(path, &status) == 0 && status.st_uid != 0,
    };
}

int profile_gather(struct gather *gather, const char *path, struct error *error)
{
    int result = gather_path(gather, path, error);
    if (result == 0 && gather->wrote_job)
        saved_page_update(path, gather);
    return result;
}
