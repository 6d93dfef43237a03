#include "launch/rebuild.h"

#include "merge/gather.h"
#include "report/html.h"
#include "store/folder.h"
#include "util/text.h"

#include <inttypes.h>

int rebuild_profile(const char *folder, struct merge_means means)
{
    struct gather gather = {.means = means, .rebuild = true};
    struct error error;
    int result = gather_job(&gather, folder, &error);
    if (result == 0)
        report_html_save(folder, &gather.job);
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
    bool failed = result < 0 || gather.left_a_step;
    gather_destroy(&gather);
    return failed;
}
