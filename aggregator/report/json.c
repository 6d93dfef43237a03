/* The JSON report. docs/report.md lists its fields, which later releases must keep. */
#include "report/report.h"

#include "model/rank_tables.h"
#include "report/tables/tables.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    JSON_SCHEMA = 1
};

/* Takes over `value`. */
static void put_by_name(json_t *object, const char *name, json_t *value)
{
    char *key = text_valid_utf8(name);
    json_put(object, key, value);
    free(key);
}

static void stream_names_and_values(struct json_stream *stream, const struct profile *step)
{
    json_t *metadata = json_object(), *settings = json_object();
    FOR_EACH_ROW (const struct metadata_row, entry, &step->metadata)
        put_by_name(metadata, entry->key, json_of_text(entry->value));
    FOR_EACH_ROW (const struct setting_row, row, &step->settings)
        put_by_name(settings, row->key,
                    json_pack("{s:o, s:o}", "value", json_of_text(row->value), "source",
                              json_of_text(row->source)));
    json_stream_put(stream, "metadata", metadata);
    json_stream_put(stream, "settings", settings);
}

/* The step's row of the table `steps`, and the lists of words and sentences. */
static json_t *head_of(struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    json_t *head = view_object(steps_view.columns, sheet, a->digest);
    if (!a->step->selection.ranks)
        json_object_del(head, "selected_ranks");
    if (!a->step->selection.regions)
        json_object_del(head, "region_efficiency");

    json_t *features = json_array(), *advice = json_array();
    char *list = xstrdup(a->launch->features);
    for (char *rest = list; rest && *rest;)
        json_array_append_new(features, json_of_text(strsep(&rest, ",")));
    free(list);
    FOR_EACH_ROW (const struct finding_row, row, &a->step->digest.findings) {
        char *text = xformat("%s. %s %s", row->title, row->evidence, row->next_step);
        json_array_append_new(advice, json_of_text(text));
        free(text);
    }
    json_t *warnings = json_array(), *codes = json_array();
    FOR_EACH_ROW (const struct sentence_row, warning, &sheet->ranks->gaps.warnings) {
        json_array_append_new(warnings, json_of_text(warning->text));
        json_array_append_new(codes, json_of_text(warning->code));
    }
    json_put(head, "time_split", json_of_split_stats(&a->digest->split));
    json_put(head, "features", features);
    json_put(head, "warnings", warnings);
    json_put(head, "warning_codes", codes);
    json_put(head, "advice", advice);
    return head;
}

static int stream_step(struct json_stream *stream, const struct profile *step, size_t top,
                       struct error *error)
{
    static const struct view *const lists[] = {&findings_view, &mpi_view, &pmix_view,
                                               &regions_view};
    struct analysis a;
    struct rank_analysis ranks;
    struct sheet sheet;
    analysis_create(step, &a);
    rank_analysis_create(step, &ranks);
    sheet_create(&a, top, &sheet);
    sheet.ranks = &ranks;
    json_stream_open(stream, NULL, '{');
    json_stream_put_members(stream, head_of(&sheet));
    stream_names_and_values(stream, step);
    for (size_t i = 0; i < LENGTH_OF(lists); i++)
        view_stream(stream, lists[i]->name, lists[i], &sheet);
    const struct view *view;
    for (size_t i = 0; (view = source_view_at(i)); i++)
        if (view_appears(view, IN_JSON))
            view_stream(stream, view->name, view, &sheet);
    SOURCES_CALL(views, json, stream, &sheet);
    view_stream(stream, "ended", &endings_view, &sheet);
    json_stream_put(stream, "hang", json_of_hang(&a.hang));
    view_stream(stream, "per_rank", &ranks_view, &sheet);
    json_stream_close(stream, '}');
    int result = sheet_finish(&sheet, error);
    rank_analysis_destroy(&ranks);
    analysis_destroy(&a);
    return result;
}

static void pass_over(const struct table *rows, void *context)
{
    (void)rows;
    (void)context;
}

static int check_sources(const struct profile *step, struct error *error)
{
    const struct view *view;
    for (size_t i = 0; (view = source_view_at(i)); i++)
        if (view->table &&
            step_scan(step, view->table(step), 0, INT64_MAX, pass_over, NULL, error) < 0)
            return -1;
    return 0;
}

/* Holds the step's ranks only meanwhile. With no stream, it only checks that they can be read. */
static int visit_step(struct json_stream *stream, const struct profile *step, size_t top,
                      struct error *error)
{
    struct profile copy = *step, *loaded = &copy;
    int result = step_load_ranks(loaded, error);
    if (result == 0)
        result = stream ? stream_step(stream, loaded, top, error) : check_sources(loaded, error);
    FOR_EACH_TABLE (own, loaded)
        if (own.table->rows != same_table_in(step, own)->rows)
            table_clear(own.table);
    return result;
}

static json_t *text_or_null(const char *text)
{
    return text ? json_of_text(text) : json_null();
}

static void stream_filter(struct json_stream *stream, const struct selection *selection, size_t top)
{
    bool has_top = top && top < ALL_ROWS;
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
    const struct launch_row *launch = profile_launch(&job->steps[0]);
    struct json_stream stream = {.out = out};
    json_stream_open(&stream, NULL, '{');
    json_stream_put(&stream, "schema", json_integer(JSON_SCHEMA));
    json_stream_put(&stream, "job",
                    json_pack("{s:o, s:o, s:o}", "id", json_of_text(launch->job_id), "name",
                              json_of_text(launch->job_name), "user", json_of_text(launch->user)));
    stream_filter(&stream, &job->steps[0].selection, options->top);
    json_stream_open(&stream, "steps", '[');
    for (size_t i = 0; i < job->step_count; i++)
        if (visit_step(&stream, &job->steps[i], options->top, error) < 0)
            return -1;
    json_stream_close(&stream, ']');
    json_stream_close(&stream, '}');
    return 0;
}
