#include "analysis/step_choice.h"

#include "util/files.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_STEPS_NAMED = 12
};

static const char *id_of(const struct job *job, size_t step)
{
    return profile_launch(&job->steps[step])->step_id;
}

static void complain(const struct job *job, const char *id, const char *owner, const char *how_many,
                     struct error *error)
{
    struct names ids = {0};
    for (size_t i = 0; i < job->step_count && i < MOST_STEPS_NAMED; i++)
        names_add(&ids, xformat("%.50s", id_of(job, i)));
    char *list = names_join(&ids, ", "), more[32] = "";
    if (job->step_count > ids.count)
        snprintf(more, sizeof more, " and %zu more", job->step_count - ids.count);
    error_set(error, "%s has %s step \"%s\"; it has %s%s", owner, how_many, id, list, more);
    free(list);
    names_destroy(&ids);
}

size_t steps_mark(const struct job *job, const char *id, const char *owner, bool *marks,
                  struct error *error)
{
    size_t count = 0;
    for (int has_suffix = 0; has_suffix < 2 && !count; has_suffix++) {
        for (size_t i = 0; i < job->step_count; i++) {
            if (text_starts_with(id_of(job, i), id) &&
                id_of(job, i)[strlen(id)] == (has_suffix ? '-' : '\0')) {
                marks[i] = true;
                count++;
            }
        }
    }
    if (!count)
        complain(job, id, owner, "no", error);
    return count;
}

const struct profile *step_choose(const struct job *job, const char *id, const char *owner,
                                  struct error *error)
{
    bool *marks = xcalloc(job->step_count, sizeof *marks);
    size_t count = steps_mark(job, id, owner, marks, error), first = 0;
    while (count && !marks[first])
        first++;
    free(marks);
    if (count > 1)
        complain(job, id, owner, "more than one", error);
    return count == 1 ? &job->steps[first] : NULL;
}
