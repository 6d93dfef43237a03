#include "model/profile.h"

#include "journal/filters.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

void profile_init(struct profile *profile, enum profile_level level)
{
    *profile = (struct profile){
        .launch.schema = &launch_schema,
        .settings.schema = &setting_schema,
        .ranks.schema = &rank_schema,
        .tree.schema = level == LEVEL_STEP ? &merged_schema : &tree_schema,
        .sizes.schema = &size_schema,
        .peers.schema = &peer_schema,
        .timeline.schema = &timeline_schema,
        .threads.schema = &thread_schema,
        .communicators.schema = &communicator_schema,
        .metadata.schema = &metadata_schema,
        .warnings.schema = &warning_schema,
        .gpu_streams.schema = &stream_schema,
        .gpu_durations.schema = &duration_schema,
        .loops.schema = &loop_schema,
        .teams.schema = &team_schema,
        .gpu_devices.schema = &device_schema,
        .counters.schema = &counter_schema,
        .samples.schema = &sample_schema,
        .series.schema = &series_schema,
        .work.schema = &work_schema,
        .declared.schema = &declared_schema,
        .roofs.schema = &roof_schema,
    };
    call_paths_init(&profile->call_paths, level == LEVEL_STEP);
    if (level == LEVEL_RANK)
        return;
    profile->rank_trees.schema = &rank_tree_schema;
    profile->calls.schema = &merged_schema;
    profile->merge.schema = &merge_schema;
    profile->digest = (struct digest){{&digest_schema},
                                      {&ending_schema},
                                      {&sentence_schema},
                                      {&busy_device_schema},
                                      {&finding_schema}};
}

size_t profile_tables(const struct profile *profile, struct profile_table *tables)
{
    struct profile *p = (struct profile *)profile;
    const struct profile_table all[] = {
        {"launch", &p->launch, TABLE_OF_STEP},
        {"settings", &p->settings, TABLE_OF_STEP},
        {"tree", &p->tree, TABLE_OF_STEP},
        {"calls", &p->calls, TABLE_OF_STEP},
        {"sizes", &p->sizes, TABLE_OF_STEP},
        {"metadata", &p->metadata, TABLE_OF_STEP},
        {"merge", &p->merge, TABLE_OF_STEP},
        {"gpu_streams", &p->gpu_streams, TABLE_OF_STEP, .is_optional = true},
        {"gpu_durations", &p->gpu_durations, TABLE_OF_STEP, .is_optional = true},
        {"loops", &p->loops, TABLE_OF_STEP, .is_optional = true},
        {"openmp_threads", &p->teams, TABLE_OF_STEP, .is_optional = true},
        {"counters", &p->counters, TABLE_OF_STEP, .is_optional = true},
        {"symbols", &p->call_paths.symbols, TABLE_OF_STEP, .is_optional = true},
        {"call_paths", &p->call_paths.paths, TABLE_OF_STEP, .is_optional = true},
        {"callers", &p->call_paths.callers, TABLE_OF_STEP, .is_optional = true},
        {"source_lines", &p->call_paths.lines, TABLE_OF_STEP, .is_optional = true},
        {"work", &p->work, TABLE_OF_STEP, .is_optional = true},
        {"declared_work", &p->declared, TABLE_OF_STEP, .is_optional = true},
        {"roofs", &p->roofs, TABLE_OF_STEP, .is_optional = true},
        {"digest", &p->digest.overview, TABLE_OF_DIGEST},
        {"digest_endings", &p->digest.endings, TABLE_OF_DIGEST, .is_optional = true},
        {"digest_warnings", &p->digest.warnings, TABLE_OF_DIGEST, .is_optional = true},
        {"digest_devices", &p->digest.devices, TABLE_OF_DIGEST, .is_optional = true},
        {"digest_findings", &p->digest.findings, TABLE_OF_DIGEST, .is_optional = true},
        {"ranks", &p->ranks, TABLE_OF_RANKS},
        {"warnings", &p->warnings, TABLE_OF_RANKS},
        {"gpu_devices", &p->gpu_devices, TABLE_OF_RANKS, .is_optional = true},
        {"peers", &p->peers, TABLE_IN_SHARES},
        {"timeline", &p->timeline, TABLE_IN_SHARES},
        {"threads", &p->threads, TABLE_IN_SHARES},
        {"communicators", &p->communicators, TABLE_IN_SHARES},
        {"samples", &p->samples, TABLE_IN_SHARES, .is_optional = true},
        {"series", &p->series, TABLE_IN_SHARES, .is_optional = true},
        {"rank_trees", &p->rank_trees, TABLE_IN_SHARES, .is_optional = true},
    };
    _Static_assert(LENGTH_OF(all) <= MOST_PROFILE_TABLES, "callers' arrays hold every table");
    size_t count = 0;
    for (size_t i = 0; i < LENGTH_OF(all); i++)
        if (all[i].table->schema)
            tables[count++] = all[i];
    return count;
}

void step_shared_tables(const struct profile *step, struct profile_table tables[SHARED_TABLES])
{
    struct profile_table all[MOST_PROFILE_TABLES];
    size_t count = profile_tables(step, all);
    memcpy(tables, all + count - SHARED_TABLES, SHARED_TABLES * sizeof *all); /* they come last */
}

void profile_destroy(struct profile *profile)
{
    struct profile_table tables[MOST_PROFILE_TABLES];
    for (size_t count = profile_tables(profile, tables); count--;)
        table_clear(tables[count].table);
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

static void renumber(int64_t *row, const int64_t *new_rows)
{
    if (*row != NOT_KNOWN)
        *row = new_rows[*row];
}

void profile_renumber(struct profile *profile, const int64_t *new_rows)
{
    FOR_EACH_ROW (struct size_row, row, &profile->sizes)
        renumber(&row->node, new_rows);
    FOR_EACH_ROW (struct thread_row, row, &profile->threads)
        renumber(&row->inside, new_rows);
    FOR_EACH_ROW (struct stream_row, row, &profile->gpu_streams)
        renumber(&row->node, new_rows);
    FOR_EACH_ROW (struct duration_row, row, &profile->gpu_durations)
        renumber(&row->node, new_rows);
    FOR_EACH_ROW (struct loop_row, row, &profile->loops)
        renumber(&row->node, new_rows);
    FOR_EACH_ROW (struct team_row, row, &profile->teams)
        renumber(&row->node, new_rows);
    FOR_EACH_ROW (struct counter_row, row, &profile->counters)
        renumber(&row->node, new_rows);
    FOR_EACH_ROW (struct work_row, row, &profile->work)
        renumber(&row->node, new_rows);
    FOR_EACH_ROW (struct declared_row, row, &profile->declared)
        renumber(&row->node, new_rows);
    FOR_EACH_ROW (struct sample_row, row, &profile->samples)
        renumber(&row->region, new_rows);
    FOR_EACH_ROW (struct rank_tree_row, row, &profile->rank_trees)
        renumber(&row->node, new_rows);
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
