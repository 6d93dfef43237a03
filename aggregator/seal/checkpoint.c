/* What is a step can change: a script is one until it starts an mpirun. So the spool has a link to
 * each folder that has had a checkpoint. */
#include "seal/checkpoint.h"

#include "config/policy.h"
#include "seal/open_spool.h"
#include "seal/seal.h"
#include "spool/held.h"
#include "spool/spool.h"
#include "store/folder.h"
#include "util/text.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define LINK_PREFIX "checkpoint-"

enum {
    LEAST_SPARE_BYTES = 128 << 20
};

/* Far above the limit, the ranks share most of it, or the limit is not enforced. */
bool checkpoint_has_room(const struct manifest *manifest, double resident_bytes)
{
    double limit = (double)manifest->allocation.memory_bytes;
    return !(limit > 0) || fabs(limit - resident_bytes) >= LEAST_SPARE_BYTES;
}

static void remove_from(const char *step_folder, const char *node, bool is_step)
{
    char *name = checkpoint_file_name(node), *path = xformat("%s/%s", step_folder, name);
    char *launch_id = is_step ? NULL : step_folder_owner(step_folder);
    struct names rest = {0};
    unlink(path);
    if (launch_id && step_folder_rank_files(step_folder, &rest) == 0 && !rest.count &&
        !file_exists(step_folder, STEP_FILE))
        step_folder_remove(step_folder, launch_id);
    names_destroy(&rest);
    free(launch_id);
    free(path);
    free(name);
}

/* Those in the folders of `steps` stay, unless `is_sealed`. */
static void remove_linked(const char *spool, const char *node, const struct names *steps,
                          bool is_sealed)
{
    struct names links;
    folder_list(spool, LINK_PREFIX, "", &links);
    for (size_t i = 0; i < links.count; i++) {
        char *link = xformat("%s/%s", spool, links.items[i]), step_folder[PATH_MAX] = "";
        (void)!readlink(link, step_folder, sizeof step_folder - 1);
        bool is_step = names_contain(steps, step_folder);
        if (*step_folder && (is_sealed || !is_step)) {
            remove_from(step_folder, node, is_step);
            unlink(link);
        }
        free(link);
    }
    names_destroy(&links);
}

void checkpoints_remove(const char *spool, const char *node, const struct names *sealed)
{
    remove_linked(spool, node, sealed, true);
}

static int write_launch(const struct open_launch *part, const char *step_folder,
                        struct error *error)
{
    const char *spool = part->spool->path;
    char *link = xformat("%s/" LINK_PREFIX "%016" PRIx64, spool, text_hash(step_folder));
    char *name = checkpoint_file_name(part->spool->manifest.node),
         *path = xformat("%s/%s", step_folder, name);
    (void)!symlink(step_folder, link);
    int result =
        open_launch_write_file(part, part->entries, part->end, path, FILE_NODE, NULL, error);
    if (!manifest_exists(spool)) /* the step has been sealed meanwhile */
        unlink(path);
    else if (result == 0)
        file_sync(step_folder, name); /* or it would be lost with the node */
    free(path);
    free(name);
    free(link);
    return result;
}

/* Or a job's first steps would be lost with the node, however long it had run since. */
static void seal_held_steps(const struct open_spool *spool)
{
    struct job_run run;
    if (!job_run_parse(spool->manifest.run, &run) ||
        !settings_flag(&spool->settings, KEY_AUTOMATIC) ||
        policy_is_too_short(&spool->settings, spool->manifest.run, now_unix_ms()))
        return;
    char *parent = spool_parent_of(spool->path);
    struct names released = {0};
    held_release(parent, &run, &released);
    seal_spools(&released);
    names_destroy(&released);
    free(parent);
}

int checkpoint_write(const char *spool_path, struct names *written, struct error *error)
{
    struct open_spool spool;
    int result = open_spool_read(&spool, spool_path, FOR_CHECKPOINT, error);
    if (result == 0) {
        seal_held_steps(&spool);
        for (struct open_launch part = {&spool}; result == 0 && open_launch_next(&part);)
            result = open_launch_write(&part, write_launch, written, error);
        if (result == 0 && spool.roster.count)
            remove_linked(spool_path, spool.manifest.node, written, false);
    }
    open_spool_close(&spool);
    return result;
}
