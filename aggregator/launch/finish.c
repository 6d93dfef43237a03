#include "launch/finish.h"

#include "merge/gather.h"
#include "report/overview.h"
#include "seal/manifest.h"
#include "seal/seal.h"
#include "store/folder.h"

#include <stdlib.h>

enum {
    MOST_SUMMARIES = 10
};

bool finish_node(const char *spool, const char *exits, struct names *sealed)
{
    struct error error;
    if (exits && exits_write(spool, exits, &error) < 0)
        tell_user("%s", error.text);
    if (seal_spool(spool, sealed, &error) == 0)
        return true;
    tell_user("%s", error.text);
    tell_user("the journals stay in %s; once that is mended, run `jobprof recover` on this node",
              spool);
    return false;
}

static void summarise(struct gather *gather, const char *folder, int result,
                      const struct error *error)
{
    for (size_t i = 0, shown = 0; i < gather->job.step_count && shown < MOST_SUMMARIES; i++) {
        const struct profile *step = &gather->job.steps[i];
        if (names_contain(&gather->merged, profile_launch(step)->step_id)) {
            overview_print_summary(stderr, step, folder);
            shown++;
        }
    }
    if (result < 0)
        tell_user("%s", error->text);
    gather_destroy(gather);
}

void finish_step(const char *folder, const char *step_folder)
{
    struct gather gather = {.read = sources_read_alone};
    struct error error;
    summarise(&gather, folder, gather_step(&gather, step_folder, &error), &error);
}

void finish_job(const char *folder)
{
    struct names steps;
    folder_list(folder, STEP_PREFIX, "", &steps);
    if (steps.count) {
        struct gather gather = {.read = sources_read_alone};
        struct error error;
        summarise(&gather, folder, gather_job(&gather, folder, &error), &error);
    }
    names_destroy(&steps);
}
