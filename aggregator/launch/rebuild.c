#include "launch/rebuild.h"

#include "launch/locate.h"
#include "launch/saved_page.h"
#include "merge/gather.h"
#include "store/folder.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A step that was merged alone would differ from its copy in profile.h5. */
static int check_is_job(const char *path, struct error *error)
{
    char *real_path = realpath(path, NULL);
    int result = 0;
    if (real_path && !is_folder(real_path))
        result =
            fail(error, "%s: is a file; name the job's folder, which has the rank files", path);
    else if (real_path && is_step_folder(real_path))
        result = fail(error, "%s: is one step, and a job is merged whole; name the folder above it",
                      path);
    free(real_path);
    return result;
}

static bool rebuild_folder(const char *folder, struct merge_means means)
{
    struct gather gather = {.means = means, .rebuild = true};
    struct error error;
    int result = check_is_job(folder, &error) < 0 ? -1 : gather_job(&gather, folder, &error);
    if (result == 0)
        saved_page_update(folder, &gather);
    int processes = gather.most_processes ? gather.most_processes : 1;
    int64_t ranks = 0, missing = 0, steps = (int64_t)gather.job.step_count;
    for (int64_t i = 0; i < steps; i++) {
        const struct profile *step = &gather.job.steps[i];
        ranks += step_digest(step)->ranks;
        missing += profile_launch(step)->ranks - step_digest(step)->ranks;
    }
    if (result < 0)
        tell_user("%s", error.text);
    else
        tell_user("%s/" JOB_FILE " holds %" PRId64 " step%s and %" PRId64 " rank%s, with %" PRId64
                  " missing; merged by %d process%s",
                  folder, steps, plural(steps), ranks, plural(ranks), missing, processes,
                  processes == 1 ? "" : "es");
    bool is_whole = result == 0 && !gather.left_a_step;
    gather_destroy(&gather);
    return is_whole;
}

int rebuild_profile(const char *argument, struct merge_means means)
{
    struct location location;
    struct error error;
    int result = location_find(argument, &location, &error);
    if (result == 0 && location.step_id)
        result = fail(&error, "%s is one step, and a job is merged whole; leave \".%s\" out",
                      argument, location.step_id);
    if (result < 0)
        tell_user("%s", error.text);
    bool is_whole = result == 0;
    for (size_t i = 0; result == 0 && i < location.paths.count; i++)
        is_whole &= rebuild_folder(location.paths.items[i], means);
    location_destroy(&location);
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
