#include "launch/finish.h"

#include "merge/gather.h"
#include "report/overview.h"
#include "seal/manifest.h"
#include "seal/seal.h"
#include "store/folder.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_SUMMARIES = 10
};

bool finish_node(const char *spool, const char *exits, struct names *sealed)
{
    struct error error;
    if (exits && !manifest_exists(spool)) {
        tell_user("no profile from this node: its spool %s was removed during the run", spool);
        return false;
    }
    if (exits && exits_write(spool, exits, &error) < 0)
        tell_user("%s", error.text);
    /* With the manifest gone, another process has just sealed it. */
    if (seal_spool(spool, sealed, &error) == 0 || !manifest_exists(spool))
        return true;
    tell_user("%s", error.text);
    tell_user("the journals stay in %s; once that is mended, run `jobprof recover` on this node",
              spool);
    return false;
}

void finish_step(const char *folder, const char *step_folder)
{
    struct gather gather = {.read = sources_read_alone};
    struct error error;
    int result = gather_step(&gather, step_folder, &error);
    if (gather.job.step_count)
        overview_print_summary(stderr, gather.job.steps, folder);
    if (result < 0)
        tell_user("%s", error.text);
    gather_destroy(&gather);
}

static void summarise(const struct gather *gather, const char *folder, const char *job_id,
                      const struct names *own)
{
    for (size_t i = 0, shown = 0; i < gather->job.step_count && shown < MOST_SUMMARIES; i++) {
        const struct launch_row *launch = profile_launch(&gather->job.steps[i]);
        char *step_folder = step_folder_path(folder, launch->step_id);
        if (names_contain(own, step_folder) || (strcmp(launch->job_id, job_id) == 0 &&
                                                names_contain(&gather->merged, launch->step_id))) {
            overview_print_summary(stderr, &gather->job.steps[i], folder);
            shown++;
        }
        free(step_folder);
    }
}

void finish_job(const char *folder, const char *job_id, const struct names *own)
{
    struct names steps;
    folder_list(folder, STEP_PREFIX, "", &steps);
    if (steps.count) {
        struct gather gather = {.read = sources_read_alone, .others_may_seal = true};
        struct error error;
        int result = gather_job(&gather, folder, &error);
        summarise(&gather, folder, job_id, own);
        if (result < 0)
            tell_user("%s", error.text);
        gather_destroy(&gather);
    } else {
        tell_user("no profile in %s: no rank was recorded, or none could be saved", folder);
    }
    names_destroy(&steps);
}
