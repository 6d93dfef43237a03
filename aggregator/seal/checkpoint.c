/* What is a step can change: a script is one until it starts an mpirun. So the spool has a link to
 * each folder that has had a checkpoint. */
#include "seal/checkpoint.h"

#include "seal/open_spool.h"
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

int checkpoints_write(const struct open_spool *spool, struct names *written, struct error *error)
{
    int result = 0;
    for (struct open_launch part = {spool}; result == 0 && open_launch_next(&part);)
        result = open_launch_write(&part, write_launch, written, error);
    if (result == 0 && spool->roster.count)
        remove_linked(spool->path, spool->manifest.node, written, false);
    return result;
}
