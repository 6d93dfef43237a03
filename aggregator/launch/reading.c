#include "launch/reading.h"

#include "launch/locate.h"
#include "merge/filter.h"
#include "merge/progress.h"
#include "report/html.h"
#include "store/folder.h"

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

static int read_location(const struct location *location, struct job *job, bool *lacks_steps,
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
        result = read_location(&location, job, lacks_steps, error);
    location_destroy(&location);
    return result;
}

/* Only its launch tells which folder is the step's, where jobs share one. */
static char *locate_step(const struct location *location, struct error *error)
{
    struct job job = {0};
    char *found = NULL;
    if (read_location(location, &job, &(bool){false}, error) == 0) {
        const struct launch_row *launch = profile_launch(&job.steps[0]);
        for (size_t i = 0; !found && job.step_count == 1 && i < location->paths.count; i++) {
            const char *folder = location->paths.items[i];
            char *step_id = step_folder_find(folder, launch->step_id, launch->launch_id);
            found = step_id ? step_folder_path(folder, step_id) : NULL;
            free(step_id);
        }
        if (!found)
            error_set(error, "step %s of job %s has no folder of its own; name the job alone",
                      location->step_id, launch->job_id);
    }
    job_destroy(&job);
    return found;
}

char *profile_locate(const char *argument, struct error *error)
{
    struct location location;
    char *path = NULL;
    if (location_find(argument, &location, error) == 0)
        path = location.step_id ? locate_step(&location, error) : xstrdup(location.paths.items[0]);
    for (size_t i = 1; path && !location.step_id && i < location.paths.count; i++)
        tell_user("reading %s; job %s has more steps in %s", path, argument,
                  location.paths.items[i]);
    location_destroy(&location);
    return path;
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
        report_html_save(path, &gather->job);
    return result;
}
