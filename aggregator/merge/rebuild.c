#include "merge/rebuild.h"

#include "merge/gather.h"
#include "store/folder.h"
#include "util/text.h"

#include <inttypes.h>

int rebuild_profile(const char *folder, source_reader *read, int processes)
{
    struct gather gather = {.read = read, .rebuild = true};
    struct error error;
    int result = gather_job(&gather, folder, &error);
    int64_t ranks = 0, missing = 0, steps = (int64_t)gather.job.step_count;
    for (int64_t i = 0; i < steps; i++) {
        const struct profile *step = &gather.job.steps[i];
        ranks += (int64_t)step->ranks.count;
        missing += profile_launch(step)->ranks - (int64_t)step->ranks.count;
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
