#include "model/profile.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void profile_init(struct profile *profile, enum profile_level level)
{
    bool is_step = level == LEVEL_STEP;
    *profile = (struct profile){
        .launch.schema = &launch_schema,
        .settings.schema = &setting_schema,
        .ranks.schema = &rank_schema,
        .tree.schema = is_step ? &merged_schema : &tree_schema,
        .sizes.schema = &size_schema,
        .peers.schema = &peer_schema,
        .timeline.schema = &timeline_schema,
        .threads.schema = &thread_schema,
        .communicators.schema = &communicator_schema,
        .metadata.schema = &metadata_schema,
        .warnings.schema = &warning_schema,
        .gpu_streams.schema = &stream_schema,
        .gpu_durations.schema = &duration_schema,
        .gpu_devices.schema = &device_schema,
        .calls.schema = is_step ? &merged_schema : NULL,
        .merge.schema = is_step ? &merge_schema : NULL,
    };
}

size_t profile_tables(const struct profile *profile, struct profile_table *tables)
{
#define TABLE(name)                           \
    {                                         \
#name, (struct table *)&profile->name \
    }
#define OPTIONAL(name)                              \
    {                                               \
#name, (struct table *)&profile->name, true \
    }
    const struct profile_table all[MOST_PROFILE_TABLES] = {
        TABLE(launch),         TABLE(ranks),          TABLE(tree),
        TABLE(sizes),          TABLE(peers),          TABLE(timeline),
        TABLE(threads),        TABLE(communicators),  TABLE(metadata),
        TABLE(warnings),       TABLE(calls),          TABLE(merge),
        TABLE(settings),       OPTIONAL(gpu_streams), OPTIONAL(gpu_durations),
        OPTIONAL(gpu_devices),
    };
    size_t count = 0;
    for (size_t i = 0; i < LENGTH_OF(all); i++)
        if (all[i].table->schema)
            tables[count++] = all[i];
    return count;
}

void profile_destroy(struct profile *profile)
{
    struct profile_table tables[MOST_PROFILE_TABLES];
    for (size_t count = profile_tables(profile, tables); count--;)
        table_clear(tables[count].table);
}

static bool is_tree(const struct table *tree)
{
    uint8_t *depths = xcalloc(tree->count, sizeof *depths);
    bool valid = true;
    for (size_t i = 0; valid && i < tree->count; i++) {
        int64_t parent = ((const struct tree_key *)table_row(tree, i))->parent;
        valid = parent >= NOT_KNOWN && parent < (int64_t)i &&
                (parent < 0 || depths[parent] < MOST_TREE_DEPTH);
        if (valid)
            depths[i] = parent < 0 ? 1 : depths[parent] + 1;
    }
    free(depths);
    return valid;
}

static bool is_operation(const struct table *tree, int64_t row)
{
    return row >= 0 && row < (int64_t)tree->count &&
           kind_runs_on_device(((const struct tree_key *)table_row(tree, (size_t)row))->kind);
}

const char *profile_fault(const struct profile *profile)
{
    bool is_step = profile->merge.schema != NULL;
    if (profile->launch.count != 1 ||
        (is_step ? profile->merge.count : profile->ranks.count) != 1 || !profile->ranks.count)
        return "a table has the wrong number of rows";
    int64_t size = profile_launch(profile)->ranks, previous = NOT_KNOWN;
    FOR_EACH_ROW (const struct rank_row, row, &profile->ranks) {
        if (row->rank <= previous || row->rank >= size || size > MOST_RANKS)
            return "a rank is out of range";
        previous = row->rank;
    }
    if (!is_tree(&profile->tree))
        return "the call tree is no tree";
    FOR_EACH_ROW (const struct size_row, row, &profile->sizes)
        if (row->node < 0 || row->node >= (int64_t)profile->tree.count)
            return "a message size belongs to no call";
    FOR_EACH_ROW (const struct thread_row, row, &profile->threads)
        if (row->inside < NOT_KNOWN || row->inside >= (int64_t)profile->tree.count)
            return "a thread is inside no call";
    FOR_EACH_ROW (const struct stream_row, row, &profile->gpu_streams)
        if (!is_operation(&profile->tree, row->node))
            return "a stream's figures belong to no GPU operation";
    FOR_EACH_ROW (const struct duration_row, row, &profile->gpu_durations)
        if (!is_operation(&profile->tree, row->node))
            return "a duration belongs to no GPU operation";
    return NULL;
}

void profile_warn(struct profile *profile, int64_t rank, const char *text, int64_t count)
{
    table_append(&profile->warnings, &(struct warning_row){rank, text, count});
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

struct profile *job_put_step(struct job *job, struct profile *step, const char *step_id)
{
    struct launch_row *launch = step->launch.rows;
    struct profile *slot = job_find_launch(job, launch->launch_id);
    char *id = slot ? xstrdup(profile_launch(slot)->step_id)
                    : free_step_id(job, step_id, launch->launch_id);
    free((char *)launch->step_id);
    launch->step_id = id;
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
    double a_start = ((const struct rank_row *)a->ranks.rows)->start_unix_s;
    double b_start = ((const struct rank_row *)b->ranks.rows)->start_unix_s;
    int order = COMPARE(a_start, b_start);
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
