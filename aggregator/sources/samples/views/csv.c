/* The CSV tables of sampled call paths. */
#include "view/sheet.h"

#include "sources/samples/summary.h"
#include "sources/samples/tables.h"

#include <stdlib.h>

#define FUNCTION_COLUMNS "name,kind,module,file,line,samples"
#define SAMPLED_TIMES_COLUMNS \
    SPREAD_COLUMNS("self") "," SPREAD_COLUMNS("total") "," SPREAD_COLUMNS("gpu")

static void write_function(struct sheet *sheet, int64_t symbol, const char *file, int64_t line,
                           int64_t samples)
{
    const struct call_paths *tables = samples_summary(sheet->a)->tables;
    csv_text(&sheet->csv, symbol_name(tables, symbol));
    csv_text(&sheet->csv, symbol_labels[symbol_at(tables, symbol)->key.kind]);
    csv_text(&sheet->csv, symbol_module(tables, symbol));
    csv_text(&sheet->csv, file);
    csv_count(&sheet->csv, line);
    csv_count(&sheet->csv, samples);
}

static void write_place(struct sheet *sheet, const struct path_row *row)
{
    write_function(sheet, row->key.symbol,
                   symbol_name(samples_summary(sheet->a)->tables, row->key.file), row->key.line,
                   row->totals.samples);
}

static void write_times(struct sheet *sheet, const struct sample_totals *totals)
{
    sheet_spread(sheet, &totals->self, true);
    sheet_spread(sheet, &totals->total, true);
    sheet_spread(sheet, &totals->gpu, samples_summary(sheet->a)->has_gpu);
}

static void write_functions(struct sheet *sheet)
{
    const struct sampling *s = samples_summary(sheet->a);
    for (size_t i = 0; i < s->function_count && i < sheet->top; i++) {
        const struct symbol_summary *f = &s->functions[i];
        struct csv *csv = sheet_start_row(sheet);
        write_function(sheet, f->row - symbol_at(s->tables, 0), f->file, f->line,
                       f->row->totals.samples);
        write_times(sheet, &f->row->totals);
        csv_end_row(csv);
    }
}

const struct csv_table csv_functions = {"functions", FUNCTION_COLUMNS "," SAMPLED_TIMES_COLUMNS,
                                        write_functions};

static void write_tree(struct sheet *sheet, const struct table *rows, const int64_t *order,
                       bool is_bottom_up)
{
    bool *shown = sampling_heaviest(rows, sheet->top, 0);
    for (size_t i = 0; order && i < rows->count; i++) {
        const struct path_row *row = path_at(rows, order[i]);
        if (!shown[order[i]])
            continue;
        struct csv *csv = sheet_start_row(sheet);
        csv_count(csv, order[i]);
        csv_count(csv, row->key.parent);
        csv_count(csv, row->key.is_inlined);
        write_place(sheet, row);
        if (is_bottom_up)
            sheet_spread(sheet, &row->totals.total, true);
        else
            write_times(sheet, &row->totals);
        csv_end_row(csv);
    }
    free(shown);
}

static void write_paths(struct sheet *sheet)
{
    write_tree(sheet, &call_paths_in(sheet->a->step)->paths, samples_summary(sheet->a)->path_order,
               false);
}

const struct csv_table csv_call_paths = {
    "call_paths", "id,parent,inlined," FUNCTION_COLUMNS "," SAMPLED_TIMES_COLUMNS, write_paths};

static void write_callers(struct sheet *sheet)
{
    write_tree(sheet, &call_paths_in(sheet->a->step)->callers,
               samples_summary(sheet->a)->caller_order, true);
}

const struct csv_table csv_callers = {
    "callers", "id,parent,inlined," FUNCTION_COLUMNS "," SPREAD_COLUMNS("self"), write_callers};

static void write_lines(struct sheet *sheet)
{
    const struct sampling *s = samples_summary(sheet->a);
    for (size_t i = 0; s->tables && i < s->tables->lines.count && i < sheet->top; i++) {
        struct csv *csv = sheet_start_row(sheet);
        write_place(sheet, s->lines[i]);
        sheet_spread(sheet, &s->lines[i]->totals.self, true);
        csv_end_row(csv);
    }
}

const struct csv_table csv_source_lines = {
    "source_lines", FUNCTION_COLUMNS "," SPREAD_COLUMNS("self"), write_lines, .json_name = "lines"};

static void write_counters(struct sheet *sheet)
{
    FOR_EACH_ROW (const struct counter_row, row, counters_table(sheet->a->step)) {
        struct csv *csv = sheet_start_row(sheet);
        sheet_path(sheet, row->node);
        csv_text(csv, kind_labels[((const struct tree_key *)table_row(&sheet->a->step->tree,
                                                                      (size_t)row->node))
                                      ->kind]);
        csv_count(csv, row->cycles);
        csv_count(csv, row->instructions);
        csv_end_row(csv);
    }
}

const struct csv_table csv_counters = {"counters", "path,kind,cycles,instructions", write_counters,
                                       .needs = NEEDS_ALL_RANKS};
