#include "sources/samples/views/json.h"

#include "sources/samples/summary.h"

#include <stdlib.h>

static json_t *known_text(const char *text)
{
    return *text ? json_of_text(text) : json_null();
}

static json_t *function_at(const struct call_paths *tables, int64_t symbol, const char *file,
                           int64_t line)
{
    const struct tree_key *key = &symbol_at(tables, symbol)->key;
    return json_pack("{s:o, s:s, s:o, s:o, s:o}", "name", json_of_text(key->name), "kind",
                     symbol_labels[key->kind], "module", known_text(symbol_module(tables, symbol)),
                     "file", known_text(file), "line", json_of_count(line));
}

static json_t *with_times(json_t *object, const struct sampling *s,
                          const struct sample_totals *totals)
{
    json_put(object, "samples", json_of_count(totals->samples));
    json_put(object, "self_s", json_of_stat(&totals->self));
    json_put(object, "total_s", json_of_stat(&totals->total));
    json_put(object, "gpu_s", s->has_gpu ? json_of_stat(&totals->gpu) : json_null());
    return object;
}

static json_t *with_self_time(json_t *object, int64_t samples, const struct spread *time)
{
    json_put(object, "samples", json_of_count(samples));
    json_put(object, "self_s", json_of_stat(time));
    return object;
}

static json_t *place_of(const struct sampling *s, const struct path_key *key)
{
    return function_at(s->tables, key->symbol, symbol_name(s->tables, key->file), key->line);
}

/* A row names its parent by its index in the list. */
static void stream_tree(struct json_stream *stream, const struct sampling *s, bool is_bottom_up,
                        size_t most)
{
    const struct table *rows = is_bottom_up ? &s->tables->callers : &s->tables->paths;
    const int64_t *order = is_bottom_up ? s->caller_order : s->path_order;
    bool *shown = sampling_heaviest(rows, most, 0);
    int64_t *listed_at = xcalloc(rows->count, sizeof *listed_at), listed = 0;
    json_stream_open(stream, is_bottom_up ? "callers" : "call_paths", '[');
    for (size_t i = 0; i < rows->count; i++) {
        const struct path_row *row = path_at(rows, order[i]);
        if (!shown[order[i]])
            continue;
        listed_at[order[i]] = listed++;
        json_t *object = place_of(s, &row->key);
        json_put(
            object, "parent",
            json_of_count(row->key.parent == NOT_KNOWN ? NOT_KNOWN : listed_at[row->key.parent]));
        json_put(object, "inlined", json_boolean(row->key.is_inlined));
        json_stream_put(stream, NULL,
                        is_bottom_up
                            ? with_self_time(object, row->totals.samples, &row->totals.total)
                            : with_times(object, s, &row->totals));
    }
    json_stream_close(stream, ']');
    free(listed_at);
    free(shown);
}

static void stream_sampling(struct json_stream *stream, const struct analysis *a, size_t most)
{
    const struct sampling *s = samples_summary(a);
    json_stream_open(stream, "sampling", '{');
    json_stream_put(stream, "rate_hz", json_of_count(samples_digest(a->step)->hz));
    json_stream_put(stream, "ranks", json_of_count(samples_digest(a->step)->ranks));
    json_stream_put(stream, "samples", json_of_count(s->samples));
    json_stream_put(stream, "partial_samples", json_of_count(s->partial_samples));
    json_stream_put(stream, "cpu_s", json_of_real(s->sum_s));
    json_stream_put(stream, "compile_s",
                    s->compiling ? json_of_stat(&s->compiling->totals.total) : json_null());
    json_stream_put(stream, "counters", json_string(counters_labels[s->counters]));
    json_stream_open(stream, "modules", '[');
    for (size_t i = 0; i < s->module_count && i < most; i++)
        json_stream_put(
            stream, NULL,
            with_times(json_pack("{s:o}", "name", json_of_text(s->modules[i].row->key.name)), s,
                       &s->modules[i].row->totals));
    json_stream_close(stream, ']');
    json_stream_open(stream, "lines", '[');
    for (size_t i = 0; i < s->tables->lines.count && i < most; i++)
        json_stream_put(stream, NULL,
                        with_self_time(place_of(s, &s->lines[i]->key), s->lines[i]->totals.samples,
                                       &s->lines[i]->totals.self));
    json_stream_close(stream, ']');
    stream_tree(stream, s, false, most);
    stream_tree(stream, s, true, most);
    json_stream_close(stream, '}');
}

void json_stream_samples(struct json_stream *stream, const struct analysis *a, size_t most)
{
    const struct sampling *s = samples_summary(a);
    json_stream_open(stream, "functions", '[');
    for (size_t i = 0; i < s->function_count && i < most; i++) {
        const struct symbol_summary *f = &s->functions[i];
        json_t *object = function_at(s->tables, f->row - symbol_at(s->tables, 0), f->file, f->line);
        json_stream_put(stream, NULL, with_times(object, s, &f->row->totals));
    }
    json_stream_close(stream, ']');
    if (s->tables)
        stream_sampling(stream, a, most);
    else
        json_stream_put(stream, "sampling", json_null());
}

void json_put_counters(json_t *object, const struct profile *step, int64_t node)
{
    const struct counter_row *row = step_counters(step, node);
    json_put(object, "cycles", json_of_count(row ? row->cycles : NOT_KNOWN));
    json_put(object, "instructions", json_of_count(row ? row->instructions : NOT_KNOWN));
}
