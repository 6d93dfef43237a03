#include "export/input.h"

#include "journal/filters.h"
#include "launch/reading.h"
#include "merge/digest.h"
#include "model/rank_tables.h"
#include "store/file.h"
#include "store/folder.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static enum store_status read_rank_file(struct export_input *input, struct error *error)
{
    struct job ranks;
    enum store_status status =
        store_read(input->path, LEVEL_RANK, &ranks.steps, &ranks.step_count, error);
    if (status != STORE_OK)
        return status;
    struct partial partial;
    partial_init(&partial);
    for (size_t i = 0; i < ranks.step_count; i++)
        partial_add_rank(&partial, &ranks.steps[i]);
    partial_finish(&partial);
    table_append(&partial.step.merge, &(struct merge_row){1});
    const char *fault = profile_fault(&partial.step);
    if (fault)
        error_set(error, "%s: damaged: %s", input->path, fault);
    else
        digest_compute(job_put_step(&input->gather.job, &partial.step,
                                    profile_launch(&partial.step)->step_id));
    partial_destroy(&partial);
    job_destroy(&ranks);
    input->is_rank_file = true;
    return fault ? STORE_DAMAGED : STORE_OK;
}

static int read_path(struct export_input *input, struct error *error)
{
    const char *path = input->path;
    input->gather = gather_to_read(path);
    if (is_folder(path)) {
        names_add(&input->folders, xstrdup(path));
        return profile_gather(&input->gather, path, error);
    }
    /* A link to a merged file leads to the rank files too. */
    struct stat status;
    char *target =
        lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
    const char *file = target ? target : path, *slash = strrchr(file, '/');
    names_add(&input->folders,
              slash ? xstrndup(file, (size_t)(slash - file) + (slash == file)) : xstrdup("."));
    free(target);
    enum store_status found = read_rank_file(input, error);
    if (store_refuses(found))
        return profile_gather(&input->gather, path, error);
    return found == STORE_OK ? 0 : -1;
}

static int read_job(struct export_input *input, struct error *error)
{
    const struct location *location = &input->location;
    for (size_t i = 0; i < location->paths.count; i++)
        names_add(&input->folders, xstrdup(location->paths.items[i]));
    return location_read(location, &input->gather.job, &(bool){false}, error);
}

int export_input_open(struct export_input *input, const char *argument, struct error *error)
{
    *input = (struct export_input){0};
    struct location *location = &input->location;
    int result = location_find(argument, location, error);
    if (result == 0) {
        input->path = location->paths.items[0];
        result = strcmp(input->path, argument) == 0 && !location->job_id ? read_path(input, error)
                                                                         : read_job(input, error);
    }
    struct job *job = &input->gather.job;
    for (size_t i = 0; result == 0 && i < job->step_count; i++)
        result = step_load(&job->steps[i], &job->steps[i].ranks, error);
    return result;
}

void export_input_destroy(struct export_input *input)
{
    gather_destroy(&input->gather);
    names_destroy(&input->folders);
    location_destroy(&input->location);
}

/* Returns the job's folder of that launch, whatever it has been renamed to, or NULL. */
static char *owned_folder(const char *folder, const char *launch_id)
{
    struct names names;
    char *found = NULL;
    folder_list(folder, STEP_PREFIX, "", &names);
    for (size_t i = 0; !found && i < names.count; i++) {
        char *path = xformat("%s/%s", folder, names.items[i]), *owner = step_folder_owner(path);
        if (owner && strcmp(owner, launch_id) == 0)
            found = xstrdup(path);
        free(owner);
        free(path);
    }
    names_destroy(&names);
    return found;
}

static char *step_folder_in(const char *folder, const struct launch_row *launch)
{
    char *named = step_folder_path(folder, launch->step_id), *owner = step_folder_owner(named);
    bool is_named = owner ? strcmp(owner, launch->launch_id) == 0 : is_folder(named);
    free(owner);
    if (is_named)
        return named;
    free(named);
    return owned_folder(folder, launch->launch_id);
}

/* Where none has one, the first may be the step's own. */
static char *find_step_folder(const struct names *folders, const struct launch_row *launch)
{
    char *found = NULL;
    for (size_t i = 0; !found && i < folders->count; i++)
        found = step_folder_in(folders->items[i], launch);
    return found ? found : xstrdup(folders->items[0]);
}

/* The sorted names of the files that would hold these ranks, if the step was sealed by node. */
static struct names node_files(const struct profile *step, const char *ranks)
{
    struct names names = {0};
    const char *previous = NULL;
    FOR_EACH_ROW (const struct rank_row, row, &step->ranks) {
        if (ranges_contain(ranks, row->rank) && (!previous || strcmp(previous, row->node) != 0))
            names_add(&names, rank_file_name(row->rank, previous = row->node));
    }
    names_sort(&names);
    return names;
}

static bool may_hold(const char *name, const char *ranks, const struct names *nodes)
{
    if (strcmp(ranks, "all") == 0)
        return true;
    if (text_starts_with(name, "rank-"))
        return ranges_contain(ranks, strtoll(name + strlen("rank-"), NULL, 10));
    return sorted_names_contain(nodes, name);
}

size_t export_input_rank_files(const struct export_input *input, const struct profile *step,
                               const char *ranks, struct rank_files *files)
{
    const struct launch_row *launch = profile_launch(step);
    *files = (struct rank_files){.launch_id = xstrdup(launch->launch_id)};
    if (input->is_rank_file) {
        const char *name = basename(input->path);
        files->step_folder = name == input->path
                                 ? xstrdup(".")
                                 : xstrndup(input->path, (size_t)(name - input->path) - 1);
        names_add(&files->names, xstrdup(name));
        return 1;
    }
    files->step_folder = find_step_folder(&input->folders, launch);
    struct names all, nodes = node_files(step, ranks);
    step_folder_rank_files(files->step_folder, &all);
    step_folder_add_twins_files(files->step_folder, launch->launch_id, &all);
    for (size_t i = 0; i < all.count; i++)
        if (may_hold(basename(all.items[i]), ranks, &nodes))
            names_add(&files->names, xstrdup(all.items[i]));
    size_t count = all.count;
    names_destroy(&all);
    names_destroy(&nodes);
    return count;
}

size_t export_input_files(const struct export_input *input, const struct profile *step,
                          const char *ranks, struct names *paths)
{
    struct rank_files files;
    size_t count = export_input_rank_files(input, step, ranks, &files);
    for (size_t i = 0; i < files.names.count; i++)
        names_add(paths, input->is_rank_file
                             ? xstrdup(input->path)
                             : xformat("%s/%s", files.step_folder, files.names.items[i]));
    rank_files_destroy(&files);
    return count;
}

static bool is_profile_name(const char *name)
{
    return strcmp(name, JOB_FILE) == 0 || strcmp(name, STEP_FILE) == 0 ||
           strcmp(name, OWNER_FILE) == 0 ||
           (text_ends_with(name, ".h5") &&
            (text_starts_with(name, "rank-") || text_starts_with(name, "node-") ||
             text_starts_with(name, BUNDLE_PREFIX) || text_starts_with(name, CHECKPOINT_PREFIX) ||
             text_starts_with(name, DISPLACED_PREFIX)));
}

bool export_input_claims(const struct export_input *input, const char *path)
{
    struct stat ours;
    char *target = realpath(path, NULL);
    bool claims = is_profile_name(basename(path)) ||
                  (target && is_profile_name(basename(target))) ||
                  (stat(input->path, &ours) == 0 && S_ISREG(ours.st_mode) &&
                   paths_are_same(input->path, path));
    free(target);
    return claims;
}
