#include "analysis/step_choice.h"

#include "util/files.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_STEPS_NAMED = 12
};

static char *list_ids(const struct job *job)
{
    struct names ids = {0};
    for (size_t i = 0; i < job->step_count && i <= MOST_STEPS_NAMED; i++)
        names_add(&ids,
                  xstrdup(i < MOST_STEPS_NAMED ? profile_launch(&job->steps[i])->step_id : "..."));
    char *list = names_join(&ids, ", ");
    names_destroy(&ids);
    return list;
}

const struct profile *step_choose(const struct job *job, const char *id, const char *owner,
                                  struct error *error)
{
    const struct profile *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < job->step_count; i++) {
        const char *own = profile_launch(&job->steps[i])->step_id;
        if (strcmp(own, id) == 0)
            return &job->steps[i];
        if (text_starts_with(own, id) && own[strlen(id)] == '-') {
            found = &job->steps[i];
            count++;
        }
    }
    if (count == 1)
        return found;
    char *list = list_ids(job);
    error_set(error, "%s has %s step \"%s\"; it has %s", owner, count ? "more than one" : "no", id,
              list);
    free(list);
    return NULL;
}
