#include "store/folder.h"

#include "store/central.h"
#include "util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_NUMBERED_STEPS = 1 << 20
};

#define LAUNCH_SUFFIX "-%.8s"

char *step_folder_path(const char *folder, const char *step_id)
{
    return xformat("%s/" STEP_PREFIX "%s", folder, step_id);
}

/* A job's folder may be called step-something too. */
bool is_step_folder(const char *real_path)
{
    struct names steps;
    folder_list(real_path, STEP_PREFIX, "", &steps);
    bool is_step = text_starts_with(basename(real_path), STEP_PREFIX) && !steps.count &&
                   !file_exists(real_path, JOB_FILE);
    names_destroy(&steps);
    return is_step;
}

char *step_folder_owner(const char *step_folder)
{
    return file_read(step_folder, OWNER_FILE, 256, NULL);
}

bool step_folder_is_owned_by(const char *step_folder, const char *launch_id)
{
    char *owner = step_folder_owner(step_folder);
    bool owned = owner && strcmp(owner, launch_id) == 0;
    free(owner);
    return owned;
}

/* The folder appears with its owner already in it, and rename never replaces one that has files. */
static int offer_folder(const char *path, const char *launch_id, struct error *error)
{
    char *temporary = path_temporary(path);
    int result = mkdir(temporary, 0777) < 0
                     ? fail(error, "cannot create %s: %s", path, strerror(errno))
                     : file_write(temporary, OWNER_FILE, launch_id, error);
    if (result == 0 && rename(temporary, path) < 0 && errno != ENOTEMPTY && errno != EEXIST &&
        errno != ENOTDIR)
        result = fail(error, "cannot create %s: %s", path, strerror(errno));
    folder_remove(temporary);
    free(temporary);
    return result;
}

/* Returns the id to try at this attempt, or NULL after the last. */
static char *candidate(const char *wanted, const char *launch_id, int attempt)
{
    if (!wanted)
        return attempt < MOST_NUMBERED_STEPS ? xformat("%d", attempt) : NULL;
    if (attempt == 0)
        return xstrdup(wanted);
    return attempt == 1 ? xformat("%s" LAUNCH_SUFFIX, wanted, launch_id) : NULL;
}

/* The name that another node of the launch found taken may have come free since. */
static int first_attempt(const char *folder, const char *wanted, const char *launch_id)
{
    char *path =
        wanted ? xformat("%s/" STEP_PREFIX "%s" LAUNCH_SUFFIX, folder, wanted, launch_id) : NULL;
    bool has_suffix = path && step_folder_is_owned_by(path, launch_id);
    free(path);
    return has_suffix;
}

/* Creates folders only if given somewhere to report a failure. */
static char *search(const char *folder, const char *wanted, const char *launch_id,
                    struct error *error)
{
    char *id;
    int attempt = first_attempt(folder, wanted, launch_id);
    for (; (id = candidate(wanted, launch_id, attempt)); attempt++) {
        char *path = step_folder_path(folder, id);
        bool failed = error && !is_folder(path) && offer_folder(path, launch_id, error) < 0;
        bool owned = !failed && step_folder_is_owned_by(path, launch_id);
        free(path);
        if (owned)
            return id;
        free(id);
        if (failed)
            return NULL;
    }
    if (error)
        error_set(error, "%s has no free name for this step", folder);
    return NULL;
}

char *step_folder_claim(const char *folder, const char *wanted, const char *launch_id,
                        struct error *error)
{
    if (central_claim(folder, error) < 0 || folder_create(folder, error) < 0)
        return NULL;
    return search(folder, wanted, launch_id, error);
}

char *step_folder_find(const char *folder, const char *wanted, const char *launch_id)
{
    return search(folder, wanted, launch_id, NULL);
}

int step_folder_rank_files(const char *step_folder, struct names *names)
{
    struct names all;
    *names = (struct names){0};
    if (folder_list(step_folder, "", ".h5", &all) < 0)
        return -1;
    for (size_t i = 0; i < all.count; i++)
        if (text_starts_with(all.items[i], "rank-") || text_starts_with(all.items[i], "node-") ||
            text_starts_with(all.items[i], CHECKPOINT_PREFIX))
            names_add(names, xstrdup(all.items[i]));
    names_destroy(&all);
    return 0;
}

void step_folder_add_twins_files(const char *step_folder, const char *launch_id,
                                 struct names *names)
{
    const char *name = basename(step_folder);
    char *suffix = xformat(LAUNCH_SUFFIX, launch_id);
    char *twin = text_ends_with(name, suffix)
                     ? xformat("../%.*s", (int)(strlen(name) - strlen(suffix)), name)
                     : xformat("../%s%s", name, suffix);
    char *path = xformat("%s/%s", step_folder, twin);
    struct names more = {0};
    if (step_folder_is_owned_by(path, launch_id))
        step_folder_rank_files(path, &more);
    for (size_t i = 0; i < more.count; i++)
        if (!file_exists(step_folder, more.items[i]))
            names_add(names, xformat("%s/%s", twin, more.items[i]));
    names_destroy(&more);
    free(path);
    free(twin);
    free(suffix);
}

void step_folder_remove(const char *step_folder, const char *launch_id)
{
    char *temporary = path_temporary(step_folder);
    if (step_folder_is_owned_by(step_folder, launch_id) && rename(step_folder, temporary) == 0)
        folder_remove(temporary);
    free(temporary);
}

static void remove_files(const char *folder, struct names *names)
{
    for (size_t i = 0; i < names->count; i++) {
        char *path = xformat("%s/%s", folder, names->items[i]);
        unlink(path);
        free(path);
    }
    names_destroy(names);
}

static void remove_bundles(const char *step_folder)
{
    struct names names;
    folder_list(step_folder, BUNDLE_PREFIX, ".h5", &names);
    remove_files(step_folder, &names);
}

bool bundles_give_way(const char *folder, const struct error *error)
{
    if (!text_ends_with(error->text, strerror(ENOSPC)) &&
        !text_ends_with(error->text, strerror(EDQUOT)))
        return false;
    struct names steps;
    folder_list(folder, STEP_PREFIX, "", &steps);
    for (size_t i = 0; i < steps.count; i++) {
        char *step_folder = xformat("%s/%s", folder, steps.items[i]);
        remove_bundles(step_folder);
        free(step_folder);
    }
    names_destroy(&steps);
    return true;
}

void step_folder_remove_rank_files(const char *step_folder)
{
    struct names names;
    remove_bundles(step_folder);
    step_folder_rank_files(step_folder, &names);
    remove_files(step_folder, &names);
}

char *displaced_file_path(const char *path)
{
    char *token = random_token();
    char *displaced =
        xformat("%.*s" DISPLACED_PREFIX "%s.h5", (int)(basename(path) - path), path, token);
    free(token);
    return displaced;
}

static char *file_name_of_node(const char *prefix, const char *node)
{
    char *name = xformat("%s%s.h5", prefix, node);
    for (char *slash; (slash = strchr(name, '/'));)
        *slash = '_';
    return name;
}

char *rank_file_name(long long rank, const char *node)
{
    return node ? file_name_of_node("node-", node) : xformat("rank-%lld.h5", rank);
}

char *bundle_file_name(const char *node)
{
    return file_name_of_node(BUNDLE_PREFIX, node);
}

char *checkpoint_file_name(const char *node)
{
    return file_name_of_node(CHECKPOINT_PREFIX, node);
}
