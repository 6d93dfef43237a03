/* The JSON report. docs/report.md lists its fields, which later releases must keep. */
#include "report/report.h"

#include "model/rank_tables.h"
#include "report/json/findings.h"
#include "sources/gpu/devices.h"
#include "sources/gpu/views/json.h"
#include "sources/loops/views/json.h"
#include "sources/openmp/views/json.h"
#include "sources/roofline/views/json.h"
#include "sources/samples/views/json.h"
#include "sources/series/views/json.h"
#include "util/text.h"
#include "view/json_values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    JSON_SCHEMA = 1
};

static json_t *call_of(const struct merged_row *row)
{
    json_t *call = json_pack("{s:o}", "name", json_of_text(row->key.name));
    json_put_times(call, row);
    if (row->key.kind == KIND_MPI) {
        json_put(call, "bytes_sent", json_of_count(row->totals.bytes_sent));
        json_put(call, "bytes_received", json_of_count(row->totals.bytes_received));
    }
    return call;
}

static json_t *sizes_of(const struct call_summary *call)
{
    json_t *sizes = json_array();
    for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
        if (call->sizes[bucket])
            json_array_append_new(sizes,
                                  json_pack("{s:o, s:o}", "from_bytes",
                                            json_of_count(bucket ? INT64_C(1) << (bucket - 1) : 0),
                                            "messages", json_of_count(call->sizes[bucket])));
    return sizes;
}

static json_t *calls_of(const struct analysis *a, enum tree_kind kind, size_t most)
{
    json_t *calls = json_array();
    for (size_t i = 0; i < a->step->calls.count && json_array_size(calls) < most; i++) {
        if (a->calls[i].row->key.kind != kind)
            continue;
        json_t *call = call_of(a->calls[i].row);
        if (kind == KIND_MPI)
            json_put(call, "sizes",
                     a->step->selection.lacks_sums ? json_null() : sizes_of(&a->calls[i]));
        json_array_append_new(calls, call);
    }
    return calls;
}

static void add_call(json_t *region, const char *key, json_t *call, size_t most)
{
    json_t *calls = json_object_get(region, key);
    if (json_array_size(calls) < most)
        json_array_append(calls, call);
    json_decref(call);
}

static json_t *regions_of(const struct analysis *a, size_t most)
{
    bool *shown = analysis_longest_regions(a, most, &(size_t){0});
    const struct table *tree = &a->step->tree;
    json_t *regions = json_array();
    json_t **of_row = xcalloc(tree->count, sizeof(json_t *));
    for (size_t i = 0; i < tree->count; i++) {
        int64_t index = a->tree_order[i];
        const struct merged_row *row = table_row(tree, (size_t)index);
        json_t *caller = row->key.parent >= 0 ? of_row[row->key.parent] : NULL;
        if (caller && row->key.kind == KIND_MPI)
            add_call(caller, "mpi", call_of(row), most);
        if (caller && kind_is_gpu_call(row->key.kind))
            add_call(caller, "gpu_calls", json_of_gpu_call(row), most);
        if (!shown[index])
            continue;
        json_t *region = json_pack("{s:o}", "path", json_of_path(a, index));
        json_put_times(region, row);
        json_put(region, "self_s", json_of_stat(&row->self));
        json_put(region, "mpi_s", a->digest->measured_mpi ? json_of_stat(&row->mpi) : json_null());
        json_put(region, "mpi", json_array());
        json_put_gpu_of_region(region, a, index);
        json_put(region, "gpu_calls", json_array());
        json_put_counters(region, a->step, index);
        json_array_append_new(regions, of_row[index] = region);
    }
    free(of_row);
    free(shown);
    return regions;
}

static json_t *endings_of(const struct analysis *a, const struct gaps *gaps)
{
    json_t *endings = json_array();
    for (size_t i = 0; i < gaps->ending_count; i++) {
        const struct ending *ending = &gaps->endings[i];
        json_array_append_new(
            endings,
            json_pack("{s:o, s:o, s:o, s:o}", "ranks", json_of_ranks(&ending->ranks), "how",
                      json_of_text(ending->how), "inside", json_of_path(a, ending->inside),
                      "inside_s", json_of_real(ending->inside >= 0 ? ending->inside_s : NAN)));
    }
    return endings;
}

static json_t *rank_of(const struct rank_row *rank)
{
    json_t *object = json_object();
    json_put(object, "rank", json_of_count(rank->rank));
    json_put(object, "node", json_of_text(rank->node));
    json_put(object, "host", json_of_text(rank->host));
    json_put(object, "cpus", json_of_text(rank->cpus));
    json_put(object, "command", json_of_text(rank->command));
    json_put(object, "mpi_library", json_of_text(rank->mpi_library));
    json_put(object, "instrumented", json_boolean(rank->instrumented));
    json_put(object, "exit_code", json_of_count(rank->exit_code));
    json_put(object, "signal", rank->signal ? json_of_count(rank->signal) : json_null());
    json_put(object, "start_unix_s", json_of_real(rank->start_unix_s));
    json_put(object, "end_unix_s", json_of_real(rank->end_unix_s));
    json_put(object, "window_s", json_of_real(rank->window_s));
    json_put(object, "mpi_s", json_of_real(rank->mpi_s));
    json_put(object, "user_cpu_s", json_of_real(rank->user_cpu_s));
    json_put(object, "system_cpu_s", json_of_real(rank->system_cpu_s));
    json_put(object, "peak_memory_bytes", json_of_count(rank->peak_memory_bytes));
    json_put(object, "read_bytes", json_of_count(rank->read_bytes));
    json_put(object, "written_bytes", json_of_count(rank->written_bytes));
    return object;
}

/* The top ranks are those that compute longest. */
static void stream_ranks(struct json_stream *stream, const struct analysis *a, size_t most)
{
    const struct rank_row *rows = a->step->ranks.rows;
    size_t count = a->step->ranks.count, next_device = 0;
    double *times = xcalloc(count, sizeof *times);
    for (size_t i = 0; i < count; i++)
        times[i] = rows[i].window_s - fmax(rows[i].mpi_s, 0);
    bool *shown = largest_values(times, count, most);
    json_stream_open(stream, "per_rank", '[');
    for (size_t i = 0; i < count; i++) {
        if (!shown[i])
            continue;
        json_t *rank = rank_of(&rows[i]);
        json_put_gpu_of_rank(rank, a, &rows[i], &next_device);
        json_stream_put(stream, NULL, rank);
    }
    json_stream_close(stream, ']');
    free(shown);
    free(times);
}

static json_t *metadata_of(const struct analysis *a)
{
    json_t *metadata = json_object();
    FOR_EACH_ROW (const struct metadata_row, entry, &a->step->metadata) {
        char *key = text_valid_utf8(entry->key);
        json_put(metadata, key, json_of_text(entry->value));
        free(key);
    }
    return metadata;
}

static json_t *settings_of(const struct analysis *a)
{
    json_t *settings = json_object();
    FOR_EACH_ROW (const struct setting_row, row, &a->step->settings) {
        char *key = text_valid_utf8(row->key);
        json_put(settings, key,
                 json_pack("{s:o, s:o}", "value", json_of_text(row->value), "source",
                           json_of_text(row->source)));
        free(key);
    }
    return settings;
}

static json_t *features_of(const struct analysis *a)
{
    json_t *features = json_array();
    char *list = xstrdup(a->launch->features);
    for (char *rest = list; rest && *rest;)
        json_array_append_new(features, json_of_text(strsep(&rest, ",")));
    free(list);
    return features;
}

static json_t *efficiency_as_json(const struct efficiency *e)
{
    return json_pack("{s:o, s:o, s:o}", "parallel", json_of_real(e->parallel), "load_balance",
                     json_of_real(e->load_balance), "communication",
                     json_of_real(e->communication));
}

static void put_selection(json_t *step, const struct selection *selection)
{
    if (selection->ranks)
        json_put(step, "selected_ranks", json_of_count(selection->rank_count));
    if (!selection->regions)
        return;
    json_t *efficiency = efficiency_as_json(&selection->efficiency);
    json_put(efficiency, "mpi_share", json_of_real(selection->efficiency.mpi_share));
    json_put(efficiency, "slowest_rank", json_of_count(selection->efficiency.slowest_rank));
    json_put(step, "region_efficiency", efficiency);
}

/* The fields before the tables. */
static json_t *head_of(const struct analysis *a, const struct gaps *gaps)
{
    const struct efficiency *e = &a->digest->efficiency;
    json_t *step = json_object();
    json_put(step, "id", json_of_text(a->launch->step_id));
    json_put(step, "job_id", json_of_text(a->launch->job_id));
    json_put(step, "command", json_of_text(a->launch->command));
    json_put(step, "ranks", json_of_count(a->launch->ranks));
    json_put(step, "nodes", json_of_count(a->digest->nodes));
    json_put(step, "start_unix_s", json_of_real(a->digest->start_unix_s));
    json_put(step, "elapsed_s", json_of_real(a->digest->elapsed_s));
    json_put(step, "features", features_of(a));
    json_put(step, "complete", json_boolean(a->digest->complete));
    json_put(step, "missing_ranks", json_of_ranks(&gaps->missing));
    json_put(step, "warnings",
             json_of_texts((const char *const *)gaps->warnings.items, gaps->warnings.count));
    json_put_findings(step, a);
    json_put(step, "metadata", metadata_of(a));
    json_put(step, "settings", settings_of(a));
    json_put(step, "efficiency", efficiency_as_json(e));
    json_put(step, "mpi_share", json_of_real(e->mpi_share));
    json_put(step, "slowest_rank", json_of_count(e->slowest_rank));
    json_put(step, "startup",
             json_pack("{s:o, s:o}", "init_s", json_of_real(a->digest->init_s), "pmix_s",
                       json_of_real(a->digest->init_pmix_s)));
    put_selection(step, &a->step->selection);
    return step;
}

/* Takes over `series`. */
static void stream_step(struct json_stream *stream, const struct profile *step, json_t *series,
                        size_t most)
{
    struct analysis a;
    struct rank_analysis ranks;
    analysis_create(step, &a);
    rank_analysis_create(step, &ranks);
    json_stream_open(stream, NULL, '{');
    json_stream_put_members(stream, head_of(&a, &ranks.gaps));
    json_stream_put(stream, "mpi", calls_of(&a, KIND_MPI, most));
    json_stream_put(stream, "pmix", calls_of(&a, KIND_PMIX, most));
    json_stream_put(stream, "regions", regions_of(&a, most));
    json_stream_put(stream, "loops", json_of_loops(&a, most));
    json_stream_put(stream, "openmp", json_of_openmp(&a, most));
    json_stream_gpu_of_step(stream, &a, gpu_devices_of(&ranks), most);
    json_stream_samples(stream, &a, most);
    json_stream_put(stream, "roofline", json_of_roofline(&a, most));
    json_stream_put(stream, "ended", endings_of(&a, &ranks.gaps));
    json_stream_put(stream, "hang", json_of_hang(&a.hang));
    json_stream_put(stream, "series", series);
    stream_ranks(stream, &a, most);
    json_stream_close(stream, '}');
    rank_analysis_destroy(&ranks);
    analysis_destroy(&a);
}

/* Frees the rows that `loaded`, a copy of `step`, has read from the file. */
static void unload(struct profile *loaded, const struct profile *step)
{
    FOR_EACH_TABLE (own, loaded)
        if (own.table->rows != same_table_in(step, own)->rows)
            table_clear(own.table);
}

/* Holds the step's ranks only meanwhile. With no stream, it only checks that they can be read. */
static int visit_step(struct json_stream *stream, const struct profile *step, size_t most,
                      struct error *error)
{
    struct profile loaded = *step;
    json_t *series = step_load_ranks(&loaded, error) < 0 ? NULL : json_of_series(step, error);
    int result = series ? 0 : -1;
    if (series && stream)
        stream_step(stream, &loaded, series, most);
    else
        json_decref(series);
    unload(&loaded, step);
    return result;
}

static json_t *text_or_null(const char *text)
{
    return text ? json_of_text(text) : json_null();
}

static void stream_filter(struct json_stream *stream, const struct selection *selection, size_t top)
{
    bool has_top = top < ALL_ROWS;
    if (selection->steps || selection->ranks || selection->regions || has_top)
        json_stream_put(stream, "filter",
                        json_pack("{s:o, s:o, s:o, s:o}", "step", text_or_null(selection->steps),
                                  "ranks", text_or_null(selection->ranks), "region",
                                  text_or_null(selection->regions), "top",
                                  json_of_count(has_top ? (int64_t)top : NOT_KNOWN)));
}

int report_json(FILE *out, struct job *job, const struct report_options *options,
                struct error *error)
{
    /* A damaged file must not give half of a document. */
    for (size_t i = 0; i < job->step_count; i++)
        if (visit_step(NULL, &job->steps[i], 0, error) < 0)
            return -1;
    size_t most = rows_to_show(options, ALL_ROWS);
    const struct launch_row *launch = profile_launch(&job->steps[0]);
    struct json_stream stream = {.out = out};
    json_stream_open(&stream, NULL, '{');
    json_stream_put(&stream, "schema", json_integer(JSON_SCHEMA));
    json_stream_put(&stream, "job",
                    json_pack("{s:o, s:o, s:o}", "id", json_of_text(launch->job_id), "name",
                              json_of_text(launch->job_name), "user", json_of_text(launch->user)));
    stream_filter(&stream, &job->steps[0].selection, most);
    json_stream_open(&stream, "steps", '[');
    for (size_t i = 0; i < job->step_count; i++)
        if (visit_step(&stream, &job->steps[i], most, error) < 0)
            return -1;
    json_stream_close(&stream, ']');
    json_stream_close(&stream, '}');
    return 0;
}
