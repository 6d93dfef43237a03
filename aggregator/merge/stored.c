#include "merge/stored.h"

#include "merge/digest.h"
#include "model/rank_tables.h"
#include "store/backing.h"
#include "store/folder.h"

#include <stdlib.h>

/* A file from another release has no digest that this one can use. */
enum store_status stored_read(const char *path, size_t steps_before, struct job *job,
                              struct error *error)
{
    enum store_status status = store_read_steps(path, steps_before, job, error);
    if (digest_complete_job(job, error) == 0)
        return status;
    job_destroy(job);
    return STORE_DAMAGED;
}

static bool is_as_complete(const struct profile *copy, const struct profile *step)
{
    return copy && step_digest(copy)->ranks >= step_digest(step)->ranks;
}

void stored_lighten(struct profile *step, const char *path)
{
    struct job other = {0};
    if (step->rank_trees.count * rank_tree_schema.row_size > TINY_STEP_BYTES)
        stored_read(path, FEW_STEPS, &other, &(struct error){{0}});
    struct profile *copy = job_find_launch(&other, profile_launch(step)->launch_id);
    if (is_as_complete(copy, step)) {
        struct profile held = *step;
        *step = *copy;
        *copy = held;
    }
    job_destroy(&other);
    backing_let_go(step, path);
}

static void pass_over(const struct table *rows, void *context)
{
    (void)rows;
    (void)context;
}

/* Returns the name of a table that is damaged, or NULL. */
static const char *find_damage(const struct profile *step)
{
    FOR_EACH_TABLE (at, step)
        if (at.table->rows_in_file && step_scan(step, at.table, NOT_KNOWN, INT64_MAX, pass_over,
                                                NULL, &(struct error){{0}}) < 0)
            return at.declared->name;
    return NULL;
}

int stored_mend(struct job *job, struct profile *step, const char *folder, struct error *error)
{
    const char *damaged = find_damage(step);
    if (!damaged)
        return 0;
    const struct launch_row *launch = profile_launch(step);
    char *path = xformat("%s/" STEP_PREFIX "%s/" STEP_FILE, folder, launch->step_id);
    struct job other;
    stored_read(path, 0, &other, &(struct error){{0}});
    struct profile *copy = job_find_launch(&other, launch->launch_id);
    int result = 1;
    if (is_as_complete(copy, step) && !find_damage(copy))
        job_put_step(job, copy, profile_launch(copy)->step_id);
    else
        result = fail(error,
                      "%s: the table %s of step %s is damaged, and no other file has all its ranks",
                      step->backing->path, damaged, launch->step_id);
    job_destroy(&other);
    free(path);
    return result;
}
