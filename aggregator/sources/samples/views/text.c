#include "sources/samples/views/text.h"

#include "sources/samples/summary.h"
#include "util/alloc.h"
#include "util/text.h"
#include "view/layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Unless --top says otherwise, a tree leaves out what has less than this of the time. */
#define LEAST_SHARE 0.01

enum {
    TOP_IN_A_LINE = 3,
    NAME_COLUMNS_IN_A_LINE = 40,
    USUAL_FUNCTIONS = 15,
    USUAL_PATHS = 40,
    USUAL_CALLERS = 25,
    USUAL_CALLER_DEPTH = 4,
    USUAL_LINES = 10,
    MOST_INDENT = 24,
};

/* clang-format off */
#define OVER_RANKS(first) {"share", 7}, {first, 9}, {"min", 9}, {"max", 9}, {"max rank", 9}
static const struct heading
    of_functions[] = {OVER_RANKS("self"), {"total", 9}, {0}},
    of_gpu_functions[] = {OVER_RANKS("self"), {"total", 9}, {"GPU", 9}, {0}},
    of_paths[] = {OVER_RANKS("total"), {"self", 9}, {0}},
    of_gpu_paths[] = {OVER_RANKS("total"), {"self", 9}, {"GPU", 9}, {0}},
    of_self[] = {OVER_RANKS("self"), {0}},
    of_counters[] = {{"cycles", 10}, {"instructions", 14}, {"per cycle", 11}, {0}};
/* clang-format on */

static void print_top_symbols(FILE *out, const char *label, const struct sampling *s,
                              const struct symbol_summary *symbols, size_t count)
{
    struct buffer line;
    buffer_open(&line);
    for (size_t i = 0; i < count && i < TOP_IN_A_LINE && symbols[i].row->totals.self.sum > 0; i++) {
        const struct symbol_row *row = symbols[i].row;
        char *name =
            text_shortened(row->key.kind == SYMBOL_MODULE ? basename(row->key.name) : row->key.name,
                           NAME_COLUMNS_IN_A_LINE);
        fprintf(line.stream, "%s%s %s", i ? ", " : "", name,
                figure_percent(row->totals.self.sum / s->sum_s).text);
        free(name);
    }
    if (*buffer_close(&line))
        print_line(out, label, "%s (of the CPU time)", line.text);
    free(line.text);
}

void print_top_functions(FILE *out, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    print_top_symbols(out, "Top code", samples_summary(a), samples_summary(a)->functions,
                      samples_summary(a)->function_count);
}

void print_sampling_answer(FILE *out, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    const struct sampling *s = samples_summary(a);
    int64_t ranks = samples_digest(a->step)->ranks;
    if (!s->tables)
        return;
    if (s->samples)
        print_line(out, "Samples",
                   "%s at %s Hz on %s rank%s, for %s of CPU time; %s with a partial call path",
                   figure_count(s->samples).text, figure_count(samples_digest(a->step)->hz).text,
                   figure_count(ranks).text, plural(ranks), figure_seconds(s->sum_s).text,
                   figure_count(s->partial_samples).text);
    else
        print_line(out, "Samples", "none: a thread takes one in each %s of CPU time",
                   figure_seconds(1 / (double)samples_digest(a->step)->hz).text);
    print_top_symbols(out, "Modules", s, s->modules, s->module_count);
    if (s->compiling)
        print_line(out, "Compiling",
                   "%s of the CPU time was in compilers; rank %" PRId64 " had most, %s",
                   figure_percent(s->compiling->totals.total.sum / s->sum_s).text,
                   s->compiling->totals.total.max_rank,
                   figure_seconds(s->compiling->totals.total.max).text);
    if (s->counters == COUNTERS_UNAVAILABLE)
        print_line(
            out, "Counters",
            "cycles and instructions are unavailable: the kernel offers no hardware counters");
}

static void print_figures(FILE *out, const struct sampling *s, const struct heading *headings,
                          size_t indent, const char *name, const struct spread *main,
                          double other_s, double gpu_s)
{
    struct figure max_rank, gpu = gpu_s > 0 ? figure_seconds(gpu_s) : (struct figure){""};
    snprintf(max_rank.text, sizeof max_rank.text, "%" PRId64, main->max_rank);
    struct figure figures[] = {figure_percent(main->sum / s->sum_s),
                               figure_seconds(main->mean),
                               figure_seconds(main->min),
                               figure_seconds(main->max),
                               max_rank,
                               figure_seconds(other_s),
                               gpu};
    if (!(main->sum > 0) && !(other_s > 0)) /* it only ran on a GPU, or launched there */
        memset(figures, 0, sizeof figures - sizeof gpu);
    print_indented_long_row(out, headings, indent, name, figures);
}

/* As "solve  heat.c:12". Free it. */
static char *with_place(const char *name, const char *file, int64_t line)
{
    if (line == NOT_KNOWN)
        return xformat("%s%s%s", name, *file ? "  " : "", basename(file));
    return xformat("%s  %s:%" PRId64, name, basename(file), line);
}

static void print_functions(FILE *out, const struct sampling *s, size_t most)
{
    const struct heading *headings = s->has_gpu ? of_gpu_functions : of_functions;
    print_headings(out, "Functions (CPU time per rank)", headings);
    for (const struct symbol_summary *f = s->functions;
         f < END_OF(s->functions, s->function_count) && (size_t)(f - s->functions) < most; f++) {
        const struct sample_totals *totals = &f->row->totals;
        char *name = with_place(f->row->key.name, *f->file ? f->file : f->module, f->line);
        /* A module is not worth a second line. */
        if (!*f->file && (!name_fits(headings, name) || text_starts_with(name, f->module)))
            name[strlen(f->row->key.name)] = '\0';
        print_figures(out, s, headings, ROW_INDENT, name, &totals->self, totals->total.mean,
                      totals->gpu.mean);
        free(name);
    }
    print_left_out(out, s->function_count, most);
}

struct tree_view {
    const struct table *rows;
    const int64_t *order;
    const struct heading *headings;
    bool is_bottom_up;
};

static char *path_label(const struct sampling *s, const struct tree_view *view,
                        const struct path_key *key, bool follows)
{
    const struct tree_key *symbol = &symbol_at(s->tables, key->symbol)->key;
    const char *tag = symbol->kind == SYMBOL_REGION            ? " (region)"
                      : symbol_runs_on_device(symbol->kind)    ? " (GPU)"
                      : key->is_inlined && !view->is_bottom_up ? " (inlined)"
                                                               : "";
    char *name = xformat("%s%s%s",
                         !follows             ? ""
                         : view->is_bottom_up ? "< "
                                              : "> ",
                         symbol->name, tag);
    char *label = with_place(name, symbol_name(s->tables, key->file), key->line);
    free(name);
    return label;
}

/* Paths are deep, so only a fork indents. An only child follows its parent, after a mark. */
static void print_tree(FILE *out, const struct sampling *s, const struct tree_view *view,
                       const bool *shown)
{
    size_t count = view->rows->count, shown_count = 0;
    size_t *children = xcalloc(count + 1, sizeof *children),
           *indents = xcalloc(count + 1, sizeof *indents);
    for (size_t i = 0; i < count; i++)
        children[path_at(view->rows, (int64_t)i)->key.parent + 1] += shown[i];
    for (size_t i = 0; i < count; i++) {
        int64_t at = view->order[i];
        const struct path_row *row = path_at(view->rows, at);
        if (!shown[at])
            continue;
        bool follows = row->key.parent != NOT_KNOWN && children[row->key.parent + 1] == 1;
        size_t indent = indents[at + 1] =
            indents[row->key.parent + 1] +
            (follows ? 0 : ROW_INDENT + (row->key.parent != NOT_KNOWN));
        char *label = path_label(s, view, &row->key, follows);
        print_figures(out, s, view->headings, indent < MOST_INDENT ? indent : MOST_INDENT, label,
                      &row->totals.total, row->totals.self.mean, row->totals.gpu.mean);
        free(label);
        shown_count++;
    }
    print_left_out(out, count, shown_count);
    free(children);
    free(indents);
}

static void print_paths(FILE *out, const struct sampling *s, const struct sheet *sheet)
{
    struct tree_view view = {&s->tables->paths, s->path_order,
                             s->has_gpu ? of_gpu_paths : of_paths};
    bool *shown = sampling_heaviest(view.rows, sheet_top(sheet, USUAL_PATHS),
                                    sheet->top ? 0 : LEAST_SHARE * s->sum_s);
    print_headings(out, "Top down (with the call's line)", view.headings);
    print_tree(out, s, &view, shown);
    free(shown);
}

static void print_callers(FILE *out, const struct sampling *s, const struct sheet *sheet)
{
    struct tree_view view = {&s->tables->callers, s->caller_order, of_self, true};
    bool *shown = sampling_heaviest(view.rows, sheet_top(sheet, ALL_ROWS),
                                    sheet->top ? 0 : LEAST_SHARE * s->sum_s);
    int *depths = xcalloc(view.rows->count + 1, sizeof *depths);
    for (size_t i = 0, kept = 0; !sheet->top && i < view.rows->count; i++) {
        int64_t at = view.order[i];
        depths[at + 1] = depths[path_at(view.rows, at)->key.parent + 1] + 1;
        shown[at] &= depths[at + 1] <= USUAL_CALLER_DEPTH && kept < USUAL_CALLERS;
        kept += shown[at];
    }
    if (view.rows->count) {
        print_headings(out, "Bottom up (self time by caller)", of_self);
        print_tree(out, s, &view, shown);
    }
    free(depths);
    free(shown);
}

static void print_lines(FILE *out, const struct sampling *s, size_t most)
{
    size_t count = s->tables->lines.count;
    if (!count) {
        fputs("\nNo source line is known. Compile with -g, or install the debug files.\n", out);
        return;
    }
    print_headings(out, "Source lines (CPU time per rank)", of_self);
    for (size_t i = 0; i < count && i < most; i++) {
        const struct path_key *key = &s->lines[i]->key;
        char *name = xformat("%s:%" PRId64 "  %s", basename(symbol_name(s->tables, key->file)),
                             key->line, symbol_name(s->tables, key->symbol));
        print_figures(out, s, of_self, ROW_INDENT, name, &s->lines[i]->totals.self, 0, 0);
        free(name);
    }
    print_left_out(out, count, most);
}

static void print_counters(FILE *out, const struct analysis *a, size_t most)
{
    if (a->step->selection.lacks_sums)
        fputs("\nCycles and instructions are known only for all ranks together.\n", out);
    bool *shown = analysis_longest_regions(a, most, &(size_t){0}), is_first = true;
    for (size_t i = 0; i < a->step->tree.count; i++) {
        int64_t at = a->tree_order[i];
        const struct counter_row *row = step_counters(a->step, at);
        if (!row || !shown[at])
            continue;
        if (is_first)
            print_headings(out, "Counters (all ranks; outside inner regions and calls)",
                           of_counters);
        is_first = false;
        struct figure ratio;
        snprintf(ratio.text, sizeof ratio.text, "%.2f", instructions_per_cycle(row));
        print_row(
            out, of_counters, region_indent(&a->step->tree, at),
            ((const struct tree_key *)table_row(&a->step->tree, (size_t)at))->name,
            (struct figure[]){figure_count(row->cycles), figure_count(row->instructions), ratio});
    }
    free(shown);
}

void print_sample_tables(FILE *out, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    const struct sampling *s = samples_summary(a);
    if (s->function_count) {
        print_functions(out, s, sheet_top(sheet, USUAL_FUNCTIONS));
        print_paths(out, s, sheet);
        print_callers(out, s, sheet);
        print_lines(out, s, sheet_top(sheet, USUAL_LINES));
    }
    if (s->tables && s->counters == COUNTERS_COUNTED)
        print_counters(out, a, sheet_top(sheet, USUAL_PATHS));
}
