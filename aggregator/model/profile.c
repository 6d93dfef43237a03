#include "model/profile.h"

#include "journal/filters.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

size_t step_shared_tables(const struct profile *step,
                          struct profile_table tables[MOST_SHARED_TABLES])
{
    size_t count = 0;
    FOR_EACH_TABLE (at, step)
        if (at.declared->class == TABLE_IN_SHARES)
            tables[count++] = at;
    return count;
}

void profile_destroy(struct profile *profile)
{
    FOR_EACH_TABLE (at, profile)
        table_clear(at.table);
    if (profile->backing)
        profile->backing->release(profile->backing);
    profile->backing = NULL;
    free(profile->selection.steps);
    free(profile->selection.ranks);
    free(profile->selection.regions);
    free(profile->selection.is_above);
    profile->selection = (struct selection){0};
}

bool step_selects_rank(const struct profile *step, int64_t rank)
{
    return !step->selection.ranks || ranges_contain(step->selection.ranks, rank);
}

int64_t step_selected_ranks(const struct profile *step)
{
    return step->selection.ranks ? step->selection.rank_count : profile_launch(step)->ranks;
}

void profile_renumber(struct profile *profile, const int64_t *new_rows)
{
    FOR_EACH_TABLE (at, profile) {
        const struct column *column = at.table->count ? node_column(at.table->schema) : NULL;
        for (size_t i = 0; column && i < at.table->count; i++) {
            int64_t *node = row_field(table_row(at.table, i), column);
            if (*node != NOT_KNOWN)
                *node = new_rows[*node];
        }
    }
}

void rank_fold_tables(struct profile *rank)
{
    FOR_EACH_TABLE (at, rank) {
        if (at.declared->fold_in_rank)
            at.declared->fold_in_rank(rank);
        else if (at.declared->fold)
            at.declared->fold(at.table);
    }
}

struct profile *job_find_launch(const struct job *job, const char *launch_id)
{
    for (size_t i = 0; launch_id && i < job->step_count; i++)
        if (strcmp(profile_launch(&job->steps[i])->launch_id, launch_id) == 0)
            return &job->steps[i];
    return NULL;
}

static char *free_step_id(const struct job *job, const char *wanted, const char *launch_id)
{
    for (size_t i = 0; i < job->step_count; i++)
        if (strcmp(profile_launch(&job->steps[i])->step_id, wanted) == 0)
            return xformat("%s-%.8s", wanted, launch_id);
    return xstrdup(wanted);
}

void job_name_step(const struct job *job, struct profile *step, const char *step_id)
{
    struct launch_row *launch = step->launch.rows;
    const struct profile *known = job_find_launch(job, launch->launch_id);
    char *id = known ? xstrdup(profile_launch(known)->step_id)
                     : free_step_id(job, step_id, launch->launch_id);
    free((char *)launch->step_id);
    launch->step_id = id;
}

struct profile *job_put_step(struct job *job, struct profile *step, const char *step_id)
{
    job_name_step(job, step, step_id);
    struct profile *slot = job_find_launch(job, profile_launch(step)->launch_id);
    if (slot) {
        profile_destroy(slot);
    } else {
        job->steps = xreallocarray(job->steps, job->step_count + 1, sizeof *job->steps);
        slot = &job->steps[job->step_count++];
    }
    *slot = *step;
    profile_init(step, LEVEL_STEP);
    return slot;
}

static int compare_steps(const void *first, const void *second)
{
    const struct profile *a = first, *b = second;
    int order = COMPARE(step_digest(a)->start_unix_s, step_digest(b)->start_unix_s);
    return order ? order : strverscmp(profile_launch(a)->step_id, profile_launch(b)->step_id);
}

void job_sort_steps(struct job *job)
{
    if (job->step_count)
        qsort(job->steps, job->step_count, sizeof *job->steps, compare_steps);
}

void job_destroy(struct job *job)
{
    for (size_t i = 0; i < job->step_count; i++)
        profile_destroy(&job->steps[i]);
    free(job->steps);
    *job = (struct job){0};
}
