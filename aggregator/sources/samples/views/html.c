/* The page's data on sampled call paths. */
#include "sources/samples/summary.h"
#include "sources/samples/views/views.h"

#include <stdlib.h>
#include <string.h>

struct page_samples {
    const struct sampling *s;
    const struct page_limits *limits;
    json_t *symbols;    /* each once, as rows are many and names long */
    int64_t *listed_at; /* for each of the step's: its index there, plus one */
};

static json_t *symbol_json(struct page_samples *p, int64_t symbol)
{
    if (symbol == NOT_KNOWN)
        return json_null();
    if (!p->listed_at[symbol]) {
        const struct tree_key *key = &symbol_at(p->s->tables, symbol)->key;
        size_t bytes = p->limits->name_bytes;
        json_array_append_new(
            p->symbols,
            json_pack("[o, s, o]",
                      page_text(key->kind == SYMBOL_FILE ? basename(key->name) : key->name, bytes),
                      symbol_labels[key->kind],
                      page_text(basename(symbol_module(p->s->tables, symbol)), bytes)));
        p->listed_at[symbol] = (int64_t)json_array_size(p->symbols);
    }
    return json_integer(p->listed_at[symbol] - 1);
}

/* web/functions.js names the fields. */
static json_t *row_json(struct page_samples *p, struct path_key key, const struct spread *time,
                        double other_s, double gpu_s)
{
    return json_pack("[o, o, o, o, b, o, o, o, o, o, o]", json_of_count(key.parent),
                     symbol_json(p, key.symbol), symbol_json(p, key.file), json_of_count(key.line),
                     key.is_inlined != 0, json_of_real(time->mean), json_of_real(time->min),
                     json_of_real(time->max), json_of_count(time->max_rank), json_of_real(other_s),
                     json_of_real(gpu_s));
}

static json_t *tree_json(struct page_samples *p, const struct table *table, const int64_t *order,
                         size_t most)
{
    bool *shown = sampling_heaviest(table, most, 0);
    int64_t *listed_at = xcalloc(table->count, sizeof *listed_at);
    json_t *rows = json_array();
    for (size_t i = 0; i < table->count; i++) {
        const struct path_row *row = path_at(table, order[i]);
        struct path_key key = row->key;
        if (!shown[order[i]])
            continue;
        key.parent = key.parent == NOT_KNOWN ? NOT_KNOWN : listed_at[key.parent];
        listed_at[order[i]] = (int64_t)json_array_size(rows);
        json_array_append_new(rows, row_json(p, key, &row->totals.total, row->totals.self.mean,
                                             row->totals.gpu.mean));
    }
    free(listed_at);
    free(shown);
    return page_table(rows, table->count);
}

static json_t *flat_json(struct page_samples *p, const struct symbol_summary *symbols, size_t count)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < count && i < p->limits->rows; i++) {
        const struct sample_totals *totals = &symbols[i].row->totals;
        struct path_key key = {NOT_KNOWN, symbols[i].row - symbol_at(p->s->tables, 0), NOT_KNOWN,
                               NOT_KNOWN};
        json_array_append_new(
            rows, row_json(p, key, &totals->self, totals->total.mean, totals->gpu.mean));
    }
    return page_table(rows, count);
}

static json_t *lines_json(struct page_samples *p)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < p->s->tables->lines.count && i < p->limits->rows; i++)
        json_array_append_new(rows,
                              row_json(p, p->s->lines[i]->key, &p->s->lines[i]->totals.self, 0, 0));
    return page_table(rows, p->s->tables->lines.count);
}

static json_t *samples_json(const struct sheet *sheet, const struct page_limits *limits)
{
    const struct analysis *a = sheet->a;
    const struct sampling *s = samples_summary(a);
    if (!s->tables)
        return json_null();
    struct page_samples p = {s, limits, json_array(),
                             xcalloc(s->tables->symbols.count, sizeof *p.listed_at)};
    size_t most = page_rows(sheet, limits->tree_rows);
    json_t *object = json_object();
    json_put(object, "rate", json_of_count(samples_digest(a->step)->hz));
    json_put(object, "ranks", json_of_count(samples_digest(a->step)->ranks));
    json_put(object, "samples", json_of_count(s->samples));
    json_put(object, "partial", json_of_count(s->partial_samples));
    json_put(object, "mean", json_of_real(s->mean_s));
    json_put(object, "compiling", json_of_real(s->compiling ? s->compiling->totals.total.mean : 0));
    json_put(object, "hasGpu", json_boolean(s->has_gpu));
    json_put(object, "counters", json_string(counters_labels[s->counters]));
    json_put(object, "paths", tree_json(&p, &s->tables->paths, s->path_order, most));
    json_put(object, "callers", tree_json(&p, &s->tables->callers, s->caller_order, most));
    json_put(object, "functions", flat_json(&p, s->functions, s->function_count));
    json_put(object, "modules", flat_json(&p, s->modules, s->module_count));
    json_put(object, "lines", lines_json(&p));
    json_put(object, "symbols", p.symbols);
    free(p.listed_at);
    return object;
}

void put_samples_in_page(json_t *details, struct sheet *sheet)
{
    struct page_limits limits = *sheet->limits;
    limits.rows = page_rows(sheet, limits.rows);
    json_put(details, "sampling", samples_json(sheet, &limits));
}
