#include "sources/samples/views/views.h"

#include "sources/samples/summary.h"
#include "sources/samples/views/text.h"

#include <stdlib.h>

/* A function, a line, or a row of a tree of call paths. */
struct place {
    struct path_key key;
    const char *file;
    const struct sample_totals *totals;
    int64_t id, listed_parent;
};

static const char *if_known(const char *text)
{
    return *text ? text : NULL;
}

static void place_columns(struct listing *out, const struct place *place)
{
    const struct call_paths *tables = place ? samples_summary(out->a)->tables : NULL;
    SHOW_TEXT(out, "name", symbol_name(tables, place->key.symbol));
    SHOW_TEXT(out, "kind", symbol_labels[symbol_at(tables, place->key.symbol)->key.kind]);
    SHOW_TEXT(out, "module", if_known(symbol_module(tables, place->key.symbol)));
    SHOW_TEXT(out, "file", if_known(place->file));
    SHOW_NUMBER(out, "line", place->key.line);
    SHOW_COUNT(out, "samples", place->totals->samples);
}

static void times_columns(struct listing *out, const void *item)
{
    const struct sample_totals *totals = item;
    SHOW_STAT(out, "self_s", &totals->self);
    SHOW_STAT(out, "total_s", &totals->total);
    SHOW_STAT(out, "gpu_s", samples_summary(out->a)->has_gpu ? &totals->gpu : NULL);
}

static void function_columns(struct listing *out, const void *item)
{
    const struct place *place = item;
    place_columns(out, place);
    SHOW_ALL(out, times_columns, place->totals);
}

static void add_functions(struct listing *out)
{
    const struct sampling *s = samples_summary(out->a);
    for (size_t i = 0; i < s->function_count; i++) {
        const struct symbol_summary *f = &s->functions[i];
        struct path_key key = {.symbol = f->row - symbol_at(s->tables, 0), .line = f->line};
        view_add_top(out, &(struct place){key, f->file, &f->row->totals});
    }
}

static const struct view functions = {"functions", function_columns, .rows = add_functions,
                                      .only = IN_TABLE | IN_JSON};

static void module_columns(struct listing *out, const void *item)
{
    const struct symbol_summary *module = item;
    SHOW_TEXT(out, "name", module->row->key.name);
    SHOW_COUNT(out, "samples", module->row->totals.samples);
    SHOW_ALL(out, times_columns, &module->row->totals);
}

static void add_modules(struct listing *out)
{
    VIEW_ADD_TOP_OF(out, samples_summary(out->a)->modules, samples_summary(out->a)->module_count);
}

static const struct view modules = {"modules", module_columns, .rows = add_modules,
                                    .only = IN_TABLE};

static struct place place_of(const struct listing *out, const struct path_row *row)
{
    return (struct place){row->key, symbol_name(samples_summary(out->a)->tables, row->key.file),
                          &row->totals};
}

/* A table names a row's parent by its id, and the JSON report by its index in the list. */
static void link_columns(struct listing *out, const struct place *place)
{
    SHOW_NUMBER(out, "id", place->id, .only = IN_TABLE);
    SHOW_NUMBER(out, "parent", out->format == IN_TABLE ? place->key.parent : place->listed_parent);
    SHOW_FLAG(out, "inlined", place->key.is_inlined);
}

static void add_tree(struct listing *out, const struct table *rows, const int64_t *order)
{
    bool *shown = sampling_heaviest(rows, out->top, 0);
    int64_t *listed_at = xcalloc(rows->count, sizeof *listed_at);
    for (size_t i = 0; order && i < rows->count; i++) {
        if (!shown[order[i]])
            continue;
        struct place place = place_of(out, path_at(rows, order[i]));
        place.id = order[i];
        place.listed_parent =
            place.key.parent == NOT_KNOWN ? NOT_KNOWN : listed_at[place.key.parent];
        listed_at[place.id] = (int64_t)out->row_count;
        view_add(out, &place);
    }
    free(listed_at);
    free(shown);
}

static void path_columns(struct listing *out, const void *item)
{
    link_columns(out, item);
    function_columns(out, item);
}

static void add_paths(struct listing *out)
{
    add_tree(out, &call_paths_in(out->a->step)->paths, samples_summary(out->a)->path_order);
}

static const struct view paths = {"call_paths", path_columns, .rows = add_paths, .only = IN_TABLE};

static void caller_columns(struct listing *out, const void *item)
{
    const struct place *place = item;
    link_columns(out, place);
    place_columns(out, place);
    SHOW_STAT(out, "self_s", &place->totals->total);
}

static void add_callers(struct listing *out)
{
    add_tree(out, &call_paths_in(out->a->step)->callers, samples_summary(out->a)->caller_order);
}

static const struct view callers = {"callers", caller_columns, .rows = add_callers,
                                    .only = IN_TABLE};

static void line_columns(struct listing *out, const void *item)
{
    const struct place *place = item;
    place_columns(out, place);
    SHOW_STAT(out, "self_s", &place->totals->self);
}

static void add_lines(struct listing *out)
{
    const struct sampling *s = samples_summary(out->a);
    for (size_t i = 0; s->tables && i < s->tables->lines.count; i++) {
        struct place place = place_of(out, s->lines[i]);
        view_add_top(out, &place);
    }
}

static const struct view lines = {"source_lines", line_columns, .rows = add_lines, .only = IN_TABLE,
                                  .alias = "lines"};

static void counter_columns(struct listing *out, const void *item)
{
    const struct counter_row *row = item;
    const struct tree_key *key = row ? table_row(&out->a->step->tree, (size_t)row->node) : NULL;
    SHOW_PATH(out, "path", row->node);
    SHOW_TEXT(out, "kind", kind_labels[key->kind]);
    SHOW_COUNT(out, "cycles", row->cycles);
    SHOW_COUNT(out, "instructions", row->instructions);
}

static const struct view counters = {"counters", counter_columns, counters_table, .only = IN_TABLE};

static void region_columns(struct listing *out, const void *item)
{
    const struct merged_row *region = item;
    const struct counter_row *row =
        region && region->key.kind == KIND_REGION
            ? step_counters(out->a->step,
                            region - (const struct merged_row *)out->a->step->tree.rows)
            : NULL;
    SHOW_COUNT(out, "cycles", row ? row->cycles : NOT_KNOWN, .only = IN_TABLE | IN_JSON);
    SHOW_COUNT(out, "instructions", row ? row->instructions : NOT_KNOWN,
               .only = IN_TABLE | IN_JSON);
    SHOW_REAL(out, "per_cycle", row ? instructions_per_cycle(row) : NAN, .only = IN_PAGE,
              .title = "IPC", .hint = "Instructions per cycle, outside inner regions and calls");
}

static void stream_json(struct json_stream *stream, struct sheet *sheet)
{
    const struct sampling *s = samples_summary(sheet->a);
    if (!s->tables) {
        json_stream_put(stream, "sampling", json_null());
        return;
    }
    json_stream_open(stream, "sampling", '{');
    json_stream_put(stream, "rate_hz", json_of_count(samples_digest(sheet->a->step)->hz));
    json_stream_put(stream, "ranks", json_of_count(samples_digest(sheet->a->step)->ranks));
    json_stream_put(stream, "samples", json_of_count(s->samples));
    json_stream_put(stream, "partial_samples", json_of_count(s->partial_samples));
    json_stream_put(stream, "cpu_s", json_of_real(s->sum_s));
    json_stream_put(stream, "compile_s",
                    s->compiling ? json_of_stat(&s->compiling->totals.total) : json_null());
    json_stream_put(stream, "counters", json_string(counters_labels[s->counters]));
    view_stream(stream, "modules", &modules, sheet);
    view_stream(stream, "lines", &lines, sheet);
    view_stream(stream, "call_paths", &paths, sheet);
    view_stream(stream, "callers", &callers, sheet);
    json_stream_close(stream, '}');
}

const struct source_views samples_views = {
    VIEWS(&functions, &modules, &paths, &callers, &lines, &counters),
    .text = {[LINES_BEFORE_RESOURCES] = print_sampling_answer,
             [TOPS_AFTER_REGIONS] = print_top_functions,
             [TABLES_AFTER_REGIONS] = print_sample_tables},
    .json = stream_json,
    .page = put_samples_in_page,
    .region_columns = region_columns,
};
