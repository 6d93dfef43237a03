#include "sources/samples/views/views.h"

#include "sources/samples/summary.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Unless --top says otherwise, a tree in text leaves out what has less than this of the time. */
#define LEAST_SHARE 0.01

enum {
    USUAL_FUNCTIONS = 15,
    USUAL_PATHS = 40,
    USUAL_COSTLY_PATHS = 20,
    USUAL_CALLERS = 25,
    USUAL_CALLER_DEPTH = 4,
    USUAL_LINES = 10,
    MOST_INDENT = 24,
};

/* Of the time that a table is about. */
#define OVER_RANKS(time)                                                                  \
    " share:7 " time "_mean_s:9:" time " " time "_min_s:9:min " time "_max_s:9:max " time \
    "_max_rank:9:max_rank"
#define SELF OVER_RANKS("self")
#define SELF_AND_TOTAL SELF " total_mean_s:9:total"
#define TOTAL_AND_SELF OVER_RANKS("total") " self_mean_s:9:self"
#define GPU " gpu_mean_s:9:GPU"
#define TREE_IN_PAGE "listed_parent symbol name kind module place inlined"

/* A function, a line, or a row of a tree of call paths. */
struct place {
    struct path_key key;
    const char *file;
    const struct sample_totals *totals;
    const struct spread *time; /* among them, the one that the table is about */
    int64_t id, listed_parent;
    bool follows; /* in text: it is its parent's only child */
    bool repeats; /* in the page, which names a symbol once, as rows are many and names long */
};

/* The page has no room for folders. */
static const char *shown_path(const struct listing *out, const char *path)
{
    return out->format == IN_PAGE ? basename(path) : *path ? path : NULL;
}

/* As "solve  heat.c:12". Free it. */
static char *with_place(const char *name, const char *file, int64_t line)
{
    return line == NOT_KNOWN
               ? xformat("%s%s%s", name, *name && *file ? "  " : "", basename(file))
               : xformat("%s%s%s:%" PRId64, name, *name ? "  " : "", basename(file), line);
}

static void naming_columns(struct listing *out, const struct place *place)
{
    const struct call_paths *tables = VIEW_PART(out, call_paths_in(out->a->step));
    SHOW_TEXT(out, "name", place->repeats ? "" : symbol_name(tables, place->key.symbol),
              .title = "function");
    SHOW_TEXT(out, "kind",
              place->repeats ? "" : symbol_labels[symbol_at(tables, place->key.symbol)->key.kind]);
    SHOW_TEXT(out, "module",
              place->repeats ? "" : shown_path(out, symbol_module(tables, place->key.symbol)));
    SHOW_TEXT(out, "file", shown_path(out, place->file));
    SHOW_NUMBER(out, "line", place->key.line);
    SHOW_TEXT(out, "place",
              *place->file ? view_keep(out, with_place("", place->file, place->key.line)) : "",
              .only = IN_PAGE, .title = "line");
}

static void place_columns(struct listing *out, const struct place *place)
{
    naming_columns(out, place);
    SHOW_COUNT(out, "samples", place->totals->samples);
}

static bool is_none(const struct spread *time)
{
    return !time || !(time->sum > 0);
}

static void share_column(struct listing *out, const struct place *place, bool is_blank)
{
    SHOW_SHARE(out, "share", place->time->sum / samples_summary(out->a)->whole_s,
               .hint = "Of the time of all paths", .is_blank = is_blank);
}

/* Text has no CPU times for what only ran on a GPU, or launched there. */
static void times_columns(struct listing *out, const struct place *place)
{
    const struct sample_totals *totals = VIEW_PART(out, place->totals);
    bool is_blank =
        is_none(VIEW_PART(out, &totals->self)) && is_none(VIEW_PART(out, &totals->total));
    SHOW_STAT(out, "self_s", &totals->self, .is_blank = is_blank);
    SHOW_STAT(out, "total_s", &totals->total, .is_blank = is_blank);
    SHOW_STAT(out, "gpu_s", samples_summary(out->a)->has_gpu ? &totals->gpu : NULL,
              .is_blank = is_none(VIEW_PART(out, &totals->gpu)));
    share_column(out, place, is_blank);
}

static void self_columns(struct listing *out, const struct place *place)
{
    bool is_blank = is_none(VIEW_PART(out, place->time));
    place_columns(out, place);
    SHOW_STAT(out, "self_s", place->time, .is_blank = is_blank);
    share_column(out, place, is_blank);
}

static const char *function_label(struct listing *out, const struct place *place)
{
    const struct call_paths *tables = call_paths_in(out->a->step);
    const char *name = symbol_name(tables, place->key.symbol);
    const char *module = symbol_module(tables, place->key.symbol);
    const char *label =
        view_keep(out, with_place(name, *place->file ? place->file : module, place->key.line));
    /* A module is not worth a second line. */
    return *place->file || (view_name_fits(out, label) && !text_starts_with(label, module)) ? label
                                                                                            : name;
}

static void function_columns(struct listing *out, const void *place)
{
    SHOW_TEXT(out, "label", function_label(out, place), .only = IN_TEXT);
    place_columns(out, place);
    times_columns(out, place);
}

static void add_symbols(struct listing *out, const struct symbol_summary *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct symbol_row *row = symbols[i].row;
        struct path_key key = {.symbol = row - symbol_at(call_paths_in(out->a->step), 0),
                               .line = symbols[i].line};
        /* Its only samples fell inside calls, whose time came by other paths. */
        if (out->format == IN_TEXT && is_none(&row->totals.total) && is_none(&row->totals.gpu))
            continue;
        view_add_top(out, &(struct place){key, symbols[i].file, &row->totals, &row->totals.self});
    }
}

static void add_functions(struct listing *out)
{
    add_symbols(out, samples_summary(out->a)->functions, samples_summary(out->a)->function_count);
}

static const struct view functions = {"functions",
                                      function_columns,
                                      .rows = add_functions,
                                      .only = IN_TABLE | IN_JSON | IN_PAGE,
                                      .title = "Functions (time per rank)",
                                      .text = "label" SELF_AND_TOTAL,
                                      .usual_rows = USUAL_FUNCTIONS,
                                      .page = "name kind module" SELF_AND_TOTAL GPU};

static void module_columns(struct listing *out, const void *item)
{
    const struct place *place = item;
    SHOW_TEXT(out, "name", symbol_name(call_paths_in(out->a->step), place->key.symbol),
              .title = "module");
    SHOW_COUNT(out, "samples", place->totals->samples);
    times_columns(out, place);
}

static void add_modules(struct listing *out)
{
    add_symbols(out, samples_summary(out->a)->modules, samples_summary(out->a)->module_count);
}

static const struct view modules = {"modules", module_columns, .rows = add_modules,
                                    .only = IN_TABLE | IN_PAGE, .page = "name" SELF_AND_TOTAL GPU};

static struct place place_of(const struct listing *out, const struct path_row *row,
                             const struct spread *time)
{
    return (struct place){row->key, symbol_name(call_paths_in(out->a->step), row->key.file),
                          &row->totals, time};
}

static char *path_label(struct listing *out, const struct place *place, bool is_bottom_up)
{
    const struct tree_key *symbol = &symbol_at(call_paths_in(out->a->step), place->key.symbol)->key;
    const char *mark = !place->follows ? "" : is_bottom_up ? "< " : "> ";
    const char *tag = symbol->kind == SYMBOL_REGION            ? " (region)"
                      : symbol_runs_on_device(symbol->kind)    ? " (GPU)"
                      : place->key.is_inlined && !is_bottom_up ? " (inlined)"
                                                               : "";
    return with_place(view_keep(out, xformat("%s%s%s", mark, symbol->name, tag)), place->file,
                      place->key.line);
}

/* A table names a row's parent by its id, and the other formats by its index in the list. */
static void link_columns(struct listing *out, const struct place *place, bool is_bottom_up)
{
    SHOW_TEXT(out, "label", view_keep(out, path_label(out, place, is_bottom_up)), .only = IN_TEXT);
    SHOW_NUMBER(out, "symbol", place->key.symbol, .only = IN_PAGE);
    SHOW_NUMBER(out, "id", place->id, .only = IN_TABLE);
    SHOW_NUMBER(out, "parent", place->key.parent, .only = IN_TABLE);
    SHOW_NUMBER(out, "listed_parent", place->listed_parent, .only = IN_JSON | IN_PAGE,
                .json = "parent");
    SHOW_FLAG(out, "inlined", place->key.is_inlined);
}

/* Returns which rows of a tree the format has room for. Free it. */
static bool *heaviest(const struct listing *out, const struct table *rows, const bool *among)
{
    const struct sheet *sheet = out->sheet;
    return sampling_heaviest(
        rows, among, out->format == IN_PAGE ? page_rows(sheet, sheet->limits->tree_rows) : out->top,
        out->format == IN_TEXT && !sheet->top ? LEAST_SHARE * samples_summary(out->a)->whole_s : 0);
}

/* Takes over `shown`. Paths are deep, so in text only a fork indents; an only child follows its
 * parent, after a mark. */
static void add_tree(struct listing *out, const struct table *rows, const int64_t *order,
                     bool *shown)
{
    struct node {
        size_t children, indent;
        int64_t listed_at;
    } *root = xcalloc(rows->count + 1, sizeof *root), *nodes = root + 1;
    bool *is_named = xcalloc(call_paths_in(out->a->step)->symbols.count, sizeof *is_named);
    root->listed_at = NOT_KNOWN;
    for (size_t i = 0; i < rows->count; i++)
        nodes[path_at(rows, (int64_t)i)->key.parent].children += shown[i];
    for (size_t i = 0; order && i < rows->count; i++) {
        if (!shown[order[i]])
            continue;
        const struct path_row *row = path_at(rows, order[i]);
        struct node *node = &nodes[order[i]], *parent = &nodes[row->key.parent];
        struct place place = place_of(out, row, &row->totals.total);
        place.id = order[i];
        place.listed_parent = parent->listed_at;
        place.follows = parent != root && parent->children == 1;
        place.repeats = out->format == IN_PAGE && is_named[row->key.symbol];
        is_named[row->key.symbol] = true;
        node->listed_at = (int64_t)out->row_count;
        node->indent = parent->indent + (place.follows ? 0 : ROW_INDENT + (parent != root));
        out->indent = node->indent < MOST_INDENT ? node->indent : MOST_INDENT;
        view_add(out, &place);
    }
    out->left_out = rows->count - out->row_count;
    free(is_named);
    free(root);
    free(shown);
}

static void path_columns(struct listing *out, const void *place)
{
    link_columns(out, place, false);
    place_columns(out, place);
    times_columns(out, place);
}

static void add_paths(struct listing *out)
{
    const struct table *rows = &call_paths_in(out->a->step)->paths;
    if (samples_summary(out->a)->tables)
        add_tree(out, rows, samples_summary(out->a)->path_order, heaviest(out, rows, NULL));
}

static const struct view paths = {"call_paths",
                                  path_columns,
                                  .rows = add_paths,
                                  .only = IN_TABLE | IN_PAGE,
                                  .title = "Top down (with the call's line)",
                                  .text = "label" TOTAL_AND_SELF,
                                  .usual_rows = USUAL_PATHS,
                                  .page = TREE_IN_PAGE TOTAL_AND_SELF GPU};

static void costly_path_columns(struct listing *out, const void *item)
{
    const struct place *place = item;
    link_columns(out, place, false);
    naming_columns(out, place);
    SHOW_STAT(out, "total_s", &place->totals->total);
    SHOW_SHARE(out, "share", place->time->sum / samples_summary(out->a)->whole_s,
               .hint = "Of the ranks' whole time");
}

/* With samples, people get these within the top-down tree. */
static void add_costly_paths(struct listing *out)
{
    const struct call_paths *tables = call_paths_in(out->a->step);
    bool *among = paths_to_timed_calls(tables);
    if (samples_summary(out->a)->tables && out->format == IN_PAGE)
        out->left_out = tables->paths.count;
    else
        add_tree(out, &tables->paths, samples_summary(out->a)->path_order,
                 heaviest(out, &tables->paths, among));
    for (size_t i = 0; i < tables->paths.count; i++)
        out->left_out -= !among[i];
    free(among);
}

static const struct view costly_paths = {"costly_paths",
                                         costly_path_columns,
                                         .rows = add_costly_paths,
                                         .only = IN_TABLE | IN_JSON | IN_PAGE,
                                         .title = "Paths to costly calls (time per rank)",
                                         .text = "label" OVER_RANKS("total"),
                                         .usual_rows = USUAL_COSTLY_PATHS,
                                         .page = TREE_IN_PAGE OVER_RANKS("total")};

void print_costly_paths(FILE *out, struct sheet *sheet)
{
    if (!samples_summary(sheet->a)->tables)
        view_print(out, &costly_paths, sheet);
}

static void caller_columns(struct listing *out, const void *place)
{
    link_columns(out, place, true);
    self_columns(out, place);
}

static void add_callers(struct listing *out)
{
    const struct table *rows = &call_paths_in(out->a->step)->callers;
    const int64_t *order = samples_summary(out->a)->caller_order;
    bool *shown = heaviest(out, rows, NULL);
    int *depths = xcalloc(rows->count + 1, sizeof *depths);
    for (size_t i = 0, kept = 0; out->format == IN_TEXT && !out->sheet->top && i < rows->count;
         i++) {
        int64_t at = order[i];
        depths[at + 1] = depths[path_at(rows, at)->key.parent + 1] + 1;
        shown[at] &= depths[at + 1] <= USUAL_CALLER_DEPTH && kept < USUAL_CALLERS;
        kept += shown[at];
    }
    free(depths);
    add_tree(out, rows, order, shown);
}

static const struct view callers = {"callers",
                                    caller_columns,
                                    .rows = add_callers,
                                    .only = IN_TABLE | IN_PAGE,
                                    .title = "Bottom up (self time by caller)",
                                    .text = "label" SELF,
                                    .usual_rows = ALL_ROWS,
                                    .page = TREE_IN_PAGE SELF};

static void line_columns(struct listing *out, const void *item)
{
    const struct place *place = item;
    SHOW_TEXT(out, "label",
              view_keep(out, xformat("%s:%" PRId64 "  %s", basename(place->file), place->key.line,
                                     symbol_name(call_paths_in(out->a->step), place->key.symbol))),
              .only = IN_TEXT);
    self_columns(out, place);
}

static void add_lines(struct listing *out)
{
    const struct sampling *s = samples_summary(out->a);
    for (size_t i = 0; s->tables && i < s->tables->lines.count; i++) {
        struct place place = place_of(out, s->lines[i], &s->lines[i]->totals.self);
        view_add_top(out, &place);
    }
}

static const struct view lines = {"source_lines",
                                  line_columns,
                                  .rows = add_lines,
                                  .only = IN_TABLE | IN_PAGE,
                                  .alias = "lines",
                                  .title = "Source lines (time per rank)",
                                  .text = "label" SELF,
                                  .usual_rows = USUAL_LINES,
                                  .page = "place name kind" SELF};

/* Text has the GPU's column only where something ran on one. */
static void print_with_gpu(FILE *out, struct view view, struct sheet *sheet)
{
    char *text = xformat("%s%s", view.text, samples_summary(sheet->a)->has_gpu ? GPU : "");
    view.text = text;
    view_print(out, &view, sheet);
    free(text);
}

static void print_tables(FILE *out, struct sheet *sheet)
{
    const struct sampling *s = samples_summary(sheet->a);
    if (s->function_count) {
        print_with_gpu(out, functions, sheet);
        print_with_gpu(out, paths, sheet);
        view_print(out, &callers, sheet);
        view_print(out, &lines, sheet);
        if (!s->tables->lines.count)
            fputs("\nNo source line is known. Compile with -g, or install the debug files.\n", out);
    }
    if (s->tables && s->counters == COUNTERS_COUNTED)
        view_print(out, &counters_view, sheet);
}

static void fact_columns(struct listing *out, const void *item)
{
    const struct sampling *s = item;
    SHOW_COUNT(out, "rate_hz", samples_digest(out->a->step)->hz);
    SHOW_COUNT(out, "ranks", samples_digest(out->a->step)->ranks);
    SHOW_COUNT(out, "samples", s->samples);
    SHOW_COUNT(out, "partial_samples", s->partial_samples);
    SHOW_SECONDS(out, "cpu_s", s->cpu_s);
    SHOW_STAT(out, "compile_s", s->compiling ? &s->compiling->totals.total : NULL);
    SHOW_TEXT(out, "counters", counters_labels[s->counters]);
    SHOW_SECONDS(out, "time_s", s->whole_s);
}

static void stream_json(struct json_stream *stream, struct sheet *sheet)
{
    const struct sampling *s = samples_summary(sheet->a);
    if (!s->tables) {
        json_stream_put(stream, "sampling", json_null());
        return;
    }
    json_stream_open(stream, "sampling", '{');
    json_stream_put_members(stream, view_object(fact_columns, sheet, s));
    view_stream(stream, "modules", &modules, sheet);
    view_stream(stream, "lines", &lines, sheet);
    view_stream(stream, "call_paths", &paths, sheet);
    view_stream(stream, "callers", &callers, sheet);
    json_stream_close(stream, '}');
}

static void put_in_page(json_t *details, struct sheet *sheet)
{
    if (samples_summary(sheet->a)->tables)
        json_put(details, "sampling", view_object(fact_columns, sheet, samples_summary(sheet->a)));
}

const struct source_views samples_views = {
    VIEWS(&functions, &modules, &paths, &callers, &lines, &counters_view, &costly_paths),
    .text = {[LINES_BEFORE_RESOURCES] = print_sampling_answer,
             [TOPS_AFTER_REGIONS] = print_top_functions,
             [TABLES_AFTER_REGIONS] = print_tables},
    .json = stream_json,
    .page = put_in_page,
    .region_columns = region_counter_columns,
};
