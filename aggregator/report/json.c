/* The JSON report. docs/report.md lists its fields, which later releases must keep. */
#include "report/report.h"

#include "analysis/analysis.h"
#include "model/tree.h"
#include "util/text.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    JSON_SCHEMA = 1
};

static json_t *text(const char *bytes)
{
    char *valid = text_valid_utf8(bytes);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

/* Both give null for what was not measured. */
static json_t *real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *count(int64_t value)
{
    return value >= 0 ? json_integer(value) : json_null();
}

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static json_t *texts(const char *const *items, size_t length)
{
    json_t *array = json_array();
    for (size_t i = 0; i < length; i++)
        json_array_append_new(array, text(items[i]));
    return array;
}

static json_t *rank_numbers(const struct rank_set *set)
{
    json_t *array = json_array();
    for (size_t i = 0; i < set->count; i++)
        json_array_append_new(array, json_integer(set->ranks[i]));
    return array;
}

static json_t *path_of(const struct analysis *a, int64_t row)
{
    const char *names[MOST_TREE_DEPTH];
    return texts(names, tree_path(&a->step->tree, row, names));
}

static json_t *stat_of(const struct spread *spread)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "sum", real(spread->sum), "min",
                     real(spread->min), "mean", real(spread->mean), "max", real(spread->max),
                     "max_rank", count(spread->max_rank));
}

static void put_times(json_t *object, const struct merged_row *row)
{
    put(object, "calls", count(row->totals.calls));
    put(object, "time_s", stat_of(&row->time));
    put(object, "shortest_s", real(row->totals.shortest_s));
    put(object, "longest_s", real(row->totals.longest_s));
}

static json_t *call_of(const struct merged_row *row)
{
    json_t *call = json_pack("{s:o}", "name", text(row->key.name));
    put_times(call, row);
    if (row->key.kind == KIND_MPI) {
        put(call, "bytes_sent", count(row->totals.bytes_sent));
        put(call, "bytes_received", count(row->totals.bytes_received));
    }
    return call;
}

static json_t *sizes_of(const struct call_summary *call)
{
    json_t *sizes = json_array();
    for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
        if (call->sizes[bucket])
            json_array_append_new(sizes, json_pack("{s:o, s:o}", "from_bytes",
                                                   count(bucket ? INT64_C(1) << (bucket - 1) : 0),
                                                   "messages", count(call->sizes[bucket])));
    return sizes;
}

static json_t *calls_of(const struct analysis *a, enum tree_kind kind)
{
    json_t *calls = json_array();
    for (size_t i = 0; i < a->step->calls.count; i++) {
        if (a->calls[i].row->key.kind != kind)
            continue;
        json_t *call = call_of(a->calls[i].row);
        if (kind == KIND_MPI)
            put(call, "sizes", sizes_of(&a->calls[i]));
        json_array_append_new(calls, call);
    }
    return calls;
}

static json_t *regions_of(const struct analysis *a)
{
    const struct table *tree = &a->step->tree;
    json_t *regions = json_array();
    json_t **own_calls = xcalloc(tree->count, sizeof(json_t *));
    for (size_t i = 0; i < tree->count; i++) {
        int64_t index = a->tree_order[i];
        const struct merged_row *row = table_row(tree, (size_t)index);
        if (row->key.kind == KIND_MPI && row->key.parent >= 0 && own_calls[row->key.parent])
            json_array_append_new(own_calls[row->key.parent], call_of(row));
        if (row->key.kind != KIND_REGION)
            continue;
        json_t *region = json_pack("{s:o}", "path", path_of(a, index));
        put_times(region, row);
        put(region, "self_s", stat_of(&row->self));
        put(region, "mpi_s", a->measured_mpi ? stat_of(&row->mpi) : json_null());
        put(region, "mpi", own_calls[index] = json_array());
        json_array_append_new(regions, region);
    }
    free(own_calls);
    return regions;
}

static json_t *endings_of(const struct analysis *a)
{
    json_t *endings = json_array();
    for (size_t i = 0; i < a->gaps.ending_count; i++) {
        const struct ending *ending = &a->gaps.endings[i];
        json_array_append_new(
            endings, json_pack("{s:o, s:o, s:o, s:o}", "ranks", rank_numbers(&ending->ranks), "how",
                               text(ending->how), "inside", path_of(a, ending->inside), "inside_s",
                               real(ending->inside >= 0 ? ending->inside_s : NAN)));
    }
    return endings;
}

static json_t *rank_of(const struct rank_row *rank)
{
    json_t *object = json_object();
    put(object, "rank", count(rank->rank));
    put(object, "node", text(rank->node));
    put(object, "host", text(rank->host));
    put(object, "cpus", text(rank->cpus));
    put(object, "command", text(rank->command));
    put(object, "mpi_library", text(rank->mpi_library));
    put(object, "instrumented", json_boolean(rank->instrumented));
    put(object, "exit_code", count(rank->exit_code));
    put(object, "signal", rank->signal ? count(rank->signal) : json_null());
    put(object, "start_unix_s", real(rank->start_unix_s));
    put(object, "end_unix_s", real(rank->end_unix_s));
    put(object, "window_s", real(rank->window_s));
    put(object, "mpi_s", real(rank->mpi_s));
    put(object, "user_cpu_s", real(rank->user_cpu_s));
    put(object, "system_cpu_s", real(rank->system_cpu_s));
    put(object, "peak_memory_bytes", count(rank->peak_memory_bytes));
    put(object, "read_bytes", count(rank->read_bytes));
    put(object, "written_bytes", count(rank->written_bytes));
    return object;
}

static json_t *ranks_of(const struct analysis *a)
{
    json_t *ranks = json_array();
    FOR_EACH_ROW (const struct rank_row, rank, &a->step->ranks)
        json_array_append_new(ranks, rank_of(rank));
    return ranks;
}

static json_t *metadata_of(const struct analysis *a)
{
    json_t *metadata = json_object();
    FOR_EACH_ROW (const struct metadata_row, entry, &a->step->metadata) {
        char *key = text_valid_utf8(entry->key);
        put(metadata, key, text(entry->value));
        free(key);
    }
    return metadata;
}

static json_t *settings_of(const struct analysis *a)
{
    json_t *settings = json_object();
    FOR_EACH_ROW (const struct setting_row, row, &a->step->settings) {
        char *key = text_valid_utf8(row->key);
        put(settings, key,
            json_pack("{s:o, s:o}", "value", text(row->value), "source", text(row->source)));
        free(key);
    }
    return settings;
}

static json_t *features_of(const struct analysis *a)
{
    json_t *features = json_array();
    char *list = xstrdup(a->launch->features);
    for (char *rest = list; rest && *rest;)
        json_array_append_new(features, text(strsep(&rest, ",")));
    free(list);
    return features;
}

static json_t *step_of(const struct analysis *a)
{
    const struct efficiency *e = &a->efficiency;
    json_t *step = json_object();
    put(step, "id", text(a->launch->step_id));
    put(step, "job_id", text(a->launch->job_id));
    put(step, "command", text(a->launch->command));
    put(step, "ranks", count(a->launch->ranks));
    put(step, "nodes", count(a->nodes));
    put(step, "start_unix_s", real(a->start_unix_s));
    put(step, "elapsed_s", real(a->elapsed_s));
    put(step, "features", features_of(a));
    put(step, "complete", json_boolean(a->gaps.complete));
    put(step, "missing_ranks", rank_numbers(&a->gaps.missing));
    put(step, "warnings",
        texts((const char *const *)a->gaps.warnings.items, a->gaps.warnings.count));
    put(step, "advice", json_array());
    put(step, "metadata", metadata_of(a));
    put(step, "settings", settings_of(a));
    put(step, "efficiency",
        json_pack("{s:o, s:o, s:o}", "parallel", real(e->parallel), "load_balance",
                  real(e->load_balance), "communication", real(e->communication)));
    put(step, "mpi_share", real(e->mpi_share));
    put(step, "slowest_rank", count(e->slowest ? e->slowest->rank : NOT_KNOWN));
    put(step, "startup",
        json_pack("{s:o, s:o}", "init_s", real(a->init_s), "pmix_s", real(a->init_pmix_s)));
    put(step, "mpi", calls_of(a, KIND_MPI));
    put(step, "pmix", calls_of(a, KIND_PMIX));
    put(step, "regions", regions_of(a));
    /* No source records these, as "features" shows. */
    put(step, "gpu", json_array());
    put(step, "functions", json_array());
    put(step, "ended", endings_of(a));
    put(step, "per_rank", ranks_of(a));
    return step;
}

void report_json(FILE *out, const struct job *job)
{
    json_t *steps = json_array();
    for (size_t i = 0; i < job->step_count; i++) {
        struct analysis analysis;
        analysis_create(&job->steps[i], &analysis);
        json_array_append_new(steps, step_of(&analysis));
        analysis_destroy(&analysis);
    }
    const struct launch_row *launch = profile_launch(&job->steps[0]);
    json_t *report = json_pack("{s:i, s:{s:o, s:o, s:o}, s:o}", "schema", JSON_SCHEMA, "job", "id",
                               text(launch->job_id), "name", text(launch->job_name), "user",
                               text(launch->user), "steps", steps);
    /* ASCII, so that no control character of users' text reaches a terminal as it is. */
    json_dumpf(report, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(report);
}
