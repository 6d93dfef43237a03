#include "launch/locate.h"

#include "config/output.h"
#include "config/slurm_files.h"
#include "launch/job_index.h"
#include "launch/usual_folders.h"
#include "util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define RUN_PREFIX "run-"

enum {
    /* A job's end notes all of its folders again, so one that is older is another job's. */
    SAME_JOB_SECONDS = 24 * 3600,
    MOST_TASKS_NAMED = 5,
    MOST_OTHERS_NAMED = 3,
};

/* 123, 123_4, 123+1 or run-20260101-120000-77, and perhaps a dot and a step. */
struct job_name {
    char *id;          /* of the job, the array or the first component */
    char *array_index; /* or NULL */
    char *shown;       /* as sacct has it, without a component or a step */
    const char *step;  /* or NULL */
};

static bool parse_job_name(const char *text, struct job_name *name)
{
    bool is_run = text_starts_with(text, RUN_PREFIX);
    const char *start = is_run ? text + strlen(RUN_PREFIX) : text;
    const char *end = start + strspn(start, is_run ? DIGITS "-" : DIGITS);
    size_t more = !is_run && (*end == '_' || *end == '+') ? strspn(end + 1, DIGITS) : 0;
    const char *rest = more ? end + 1 + more : end;
    if (end == start || strchr(rest, '/') || (*rest && (*rest != '.' || !rest[1])))
        return false;
    bool is_task = more && *end == '_';
    *name = (struct job_name){.id = xstrndup(text, (size_t)(end - text)),
                              .array_index = is_task ? xstrndup(end + 1, more) : NULL,
                              .shown = xstrndup(text, (size_t)((is_task ? rest : end) - text)),
                              .step = *rest ? rest + 1 : NULL};
    return true;
}

static void job_name_destroy(struct job_name *name)
{
    free(name->id);
    free(name->array_index);
    free(name->shown);
}

static bool is_that_job(const struct indexed_job *job, const void *context)
{
    const struct job_name *name = context;
    if (name->array_index)
        return strcmp(job->array_task, name->shown) == 0;
    int64_t first, wanted;
    return strcmp(job->id, name->id) == 0 ||
           (text_to_integer(job->id, &first) && text_to_integer(name->id, &wanted) && first >= 0 &&
            wanted > first && wanted - first < job->components);
}

static bool is_task_of(const struct indexed_job *job, const void *array_id)
{
    return text_starts_with(job->array_task, array_id) && job->array_task[strlen(array_id)] == '_';
}

/* Of the jobs that have had an id: this cluster's newest, or else the newest. */
static const struct indexed_job *choose_job(const struct table *entries, const char *cluster)
{
    FOR_EACH_ROW (const struct indexed_job, job, entries)
        if (cluster && strcasecmp(job->cluster, cluster) == 0)
            return job;
    return entries->rows;
}

static bool is_same_job(const struct indexed_job *job, const struct indexed_job *chosen)
{
    return strcmp(job->id, chosen->id) == 0 && strcmp(job->cluster, chosen->cluster) == 0 &&
           chosen->noted_unix_s - job->noted_unix_s <= SAME_JOB_SECONDS;
}

/* A job may reach one folder by two paths. */
static bool has_folder(const struct names *folders, const char *folder)
{
    for (size_t i = 0; i < folders->count; i++)
        if (paths_are_same(folder, folders->items[i]))
            return true;
    return false;
}

static const char *why_gone(const char *folder)
{
    return access(folder, R_OK | X_OK) < 0 && errno != ENOENT && errno != ENOTDIR
               ? "cannot be read"
               : "has been moved or removed";
}

static bool was_private(const struct indexed_job *job)
{
    struct step_facts facts = {.job_id = job->id, .cluster = *job->cluster ? job->cluster : NULL};
    facts_add_user(&facts);
    char *pattern = output_private(&facts), *folder = output_expand(pattern, &facts);
    bool is_same = strcmp(folder, job->folder) == 0;
    free(folder);
    free(pattern);
    return is_same;
}

static const char *advice_on_gone(const struct indexed_job *job)
{
    return was_private(job) && access(job->folder, F_OK) < 0 && errno == ENOENT
               ? ", probably to keep your automatic profiles within the site's "
                 "automatic.private_size; a job that asks with --profile keeps its profile"
               : "; name its folder";
}

static void tell_of_others(const struct job_name *name, const struct table *entries,
                           const struct indexed_job *chosen, const struct names *folders)
{
    size_t named = 0;
    FOR_EACH_ROW (const struct indexed_job, job, entries) {
        if (has_folder(folders, job->folder))
            continue;
        if (is_same_job(job, chosen))
            tell_user("job %s also had steps in %s, which %s", name->shown, job->folder,
                      why_gone(job->folder));
        else if (!folder_holds_profile(job->folder) || named++ >= MOST_OTHERS_NAMED)
            continue;
        else if (strcmp(job->cluster, chosen->cluster) != 0)
            tell_user("job %s of the cluster %s is in %s", name->shown, job->cluster, job->folder);
        else
            tell_user("an older profile with the id %s is in %s", name->shown, job->folder);
    }
}

static void tell_of_job(const struct job_name *name, const struct indexed_job *job,
                        const char *cluster)
{
    if (cluster && *job->cluster && strcasecmp(job->cluster, cluster) != 0)
        tell_user("this is job %s of the cluster %s, not of %s", name->shown, job->cluster,
                  cluster);
    if (!name->array_index && is_task_of(job, name->id))
        tell_user("job %s is an array, and this is its task %s; name the others likewise", name->id,
                  job->array_task);
    if (!job->has_ended)
        tell_user("job %s is still running, or its end was not seen: these are its steps so far",
                  name->shown);
}

static int find_indexed(const struct job_name *name, const struct table *entries,
                        struct location *location, struct error *error)
{
    char *cluster = slurm_own_cluster();
    const struct indexed_job *chosen = choose_job(entries, cluster);
    location->job_id = xstrdup(chosen->id);
    FOR_EACH_ROW (const struct indexed_job, job, entries)
        if (is_same_job(job, chosen) && folder_holds_profile(job->folder) &&
            !has_folder(&location->paths, job->folder))
            names_add(&location->paths, xstrdup(job->folder));
    if (location->paths.count) {
        tell_of_job(name, chosen, cluster);
        tell_of_others(name, entries, chosen, &location->paths);
    } else {
        usual_folders_find(chosen->id, NULL, &location->paths);
    }
    free(cluster);
    return location->paths.count
               ? 0
               : fail(error, "the profile of job %s was in %s, which %s%s", name->shown,
                      chosen->folder, why_gone(chosen->folder), advice_on_gone(chosen));
}

static int explain_absence(const struct job_name *name, const char *argument, struct error *error)
{
    struct table tasks = job_index_find(is_task_of, name->id);
    struct names some = {0};
    FOR_EACH_ROW (const struct indexed_job, job, &tasks)
        if (some.count <= MOST_TASKS_NAMED && !names_contain(&some, job->array_task))
            names_add(&some, xstrdup(some.count < MOST_TASKS_NAMED ? job->array_task : "..."));
    char *list = names_join(&some, ", ");
    if (some.count && name->array_index)
        error_set(error, "no profile of the task %s is known; of its array, there are %s",
                  name->shown, list);
    else if (some.count)
        error_set(error, "job %s is an array; name one of its tasks: %s", name->id, list);
    else
        error_set(error,
                  "%s is no profile's path, and none of job %s is known: it was not profiled, it "
                  "was shorter than the site's automatic.min_seconds, no step of it has ended yet, "
                  "its profile made room for newer ones, or it is too old or another user's; if it "
                  "has a folder, name that",
                  argument, name->shown);
    free(list);
    names_destroy(&some);
    table_clear(&tasks);
    return -1;
}

static int find_job(const struct job_name *name, const char *argument, struct location *location,
                    struct error *error)
{
    location->step_id = name->step ? xstrdup(name->step) : NULL;
    struct table entries = job_index_find(is_that_job, name);
    int result = 0;
    if (entries.count) {
        result = find_indexed(name, &entries, location, error);
    } else {
        location->job_id = name->array_index ? NULL : xstrdup(name->id);
        usual_folders_find(name->id, name->array_index, &location->paths);
        if (!location->paths.count)
            result = explain_absence(name, argument, error);
    }
    table_clear(&entries);
    return result;
}

/* Jobs often have a working folder that is named by their id, and is no profile. */
static bool is_meant_as_path(const char *argument)
{
    if (is_folder(argument))
        return folder_holds_profile(argument);
    return access(argument, F_OK) == 0;
}

int location_find(const char *argument, struct location *location, struct error *error)
{
    *location = (struct location){0};
    struct job_name name;
    if (is_meant_as_path(argument) || !parse_job_name(argument, &name)) {
        names_add(&location->paths, xstrdup(argument));
        return 0;
    }
    int result = find_job(&name, argument, location, error);
    job_name_destroy(&name);
    return result;
}

int location_find_with(const char *argument, const char *job_id, const struct names *folders,
                       struct location *location, struct error *error)
{
    struct job_name name;
    if (!job_id || !parse_job_name(argument, &name))
        return location_find(argument, location, error);
    *location = (struct location){.job_id = xstrdup(job_id),
                                  .step_id = name.step ? xstrdup(name.step) : NULL};
    for (size_t i = 0; i < folders->count; i++)
        names_add(&location->paths, xstrdup(folders->items[i]));
    struct table entries = job_index_find(is_that_job, &name);
    FOR_EACH_ROW (const struct indexed_job, job, &entries)
        if (!job->has_ended && folder_holds_profile(job->folder) &&
            !has_folder(&location->paths, job->folder))
            names_add(&location->paths, xstrdup(job->folder));
    tell_user("job %s is still running: this is its profile so far", name.shown);
    table_clear(&entries);
    job_name_destroy(&name);
    return 0;
}

bool location_has_ended(const char *job)
{
    struct job_name name;
    if (!parse_job_name(job, &name))
        return false;
    struct table entries = job_index_find(is_that_job, &name);
    char *cluster = slurm_own_cluster();
    const struct indexed_job *chosen = entries.count ? choose_job(&entries, cluster) : NULL;
    bool has_ended =
        chosen && chosen->has_ended && (!cluster || strcasecmp(chosen->cluster, cluster) == 0);
    free(cluster);
    table_clear(&entries);
    job_name_destroy(&name);
    return has_ended;
}

void location_destroy(struct location *location)
{
    names_destroy(&location->paths);
    free(location->job_id);
    free(location->step_id);
    *location = (struct location){0};
}
