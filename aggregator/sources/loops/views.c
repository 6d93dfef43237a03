#include "sources/loops/views.h"

#include "model/tree.h"
#include "util/alloc.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SERIES = 2,
    SERIES_ROWS = 8,
    BAR_COLUMNS = 40,
    SERIES_NAME_COLUMNS = 70,
};

/* As much of its path as tells it from the step's other loops. Free it. */
static char *loop_name(const struct analysis *a, const struct loop_row *loop)
{
    const char *names[MOST_TREE_DEPTH], *others[MOST_TREE_DEPTH];
    size_t depth = tree_path(&a->step->tree, loop->node, names), shown = 1;
    FOR_EACH_ROW (const struct loop_row, other, loops_table(a->step)) {
        size_t other_depth = other == loop ? 0 : tree_path(&a->step->tree, other->node, others);
        size_t alike = 0;
        while (alike + 1 < depth && alike < other_depth &&
               strcmp(names[depth - 1 - alike], others[other_depth - 1 - alike]) == 0)
            alike++;
        shown = alike + 1 > shown ? alike + 1 : shown;
    }
    struct buffer name;
    buffer_open(&name);
    for (size_t i = depth - shown; i < depth; i++)
        fprintf(name.stream, "%s%s", i > depth - shown ? " > " : "", names[i]);
    return buffer_close(&name);
}

static struct figure figure_trend(double trend)
{
    struct figure figure = {"n/a"};
    if (trend >= 99)
        snprintf(figure.text, sizeof figure.text, ">100x");
    else if (trend >= 9)
        snprintf(figure.text, sizeof figure.text, "%.0fx", 1 + trend);
    else if (isfinite(trend))
        snprintf(figure.text, sizeof figure.text, "%+ld%%", lround(100 * fmax(trend, -1)));
    return figure;
}

static struct figure figure_index(int64_t index)
{
    struct figure figure;
    if (index > -1000000000 && index < 10000000000)
        snprintf(figure.text, sizeof figure.text, "%lld", (long long)index);
    else
        snprintf(figure.text, sizeof figure.text, "%.3g", (double)index);
    return figure;
}

static void print_part(FILE *out, const struct loop_part *part, double longest_s)
{
    char *range =
        part->first_index == part->last_index
            ? xformat("%lld", (long long)part->first_index)
            : xformat("%lld to %lld", (long long)part->first_index, (long long)part->last_index);
    fprintf(out, "%*s%-32s%9s", ROW_INDENT, "", range, figure_seconds(part->mean_s).text);
    double share = part->mean_s / longest_s;
    for (long i = 0; share > 0 && share <= 1 && i < lround(BAR_COLUMNS * share); i++)
        fputs(i ? "#" : "  #", out);
    fputc('\n', out);
    free(range);
}

void print_loop_series(FILE *out, const struct analysis *a, const struct loop_summary *loop,
                       size_t most_rows)
{
    struct loop_part parts[LOOP_BINS];
    size_t count = loop_parts(loop->row, most_rows, parts);
    double longest_s = 0;
    for (size_t i = 0; i < count; i++)
        longest_s = fmax(longest_s, parts[i].mean_s);
    char *name = loop_name(a, loop->row), *fitting = text_shortened(name, SERIES_NAME_COLUMNS);
    fprintf(out, "\nIterations of %s (mean time)\n", fitting);
    for (size_t i = 0; i < count; i++)
        print_part(out, &parts[i], longest_s);
    free(fitting);
    free(name);
}

struct part_of_loop {
    const struct loop_row *loop;
    const struct loop_part *part;
};

static void part_columns(struct listing *out, const void *item)
{
    const struct part_of_loop *of = item;
    SHOW_PATH(out, "path", of->loop->node, .only = IN_TABLE);
    SHOW_INDEX(out, "first_index", of->part->first_index);
    SHOW_INDEX(out, "last_index", of->part->last_index);
    SHOW_COUNT(out, "iterations", of->part->iterations);
    SHOW_SECONDS(out, "mean_s", of->part->mean_s);
}

static void add_parts_of_loop(struct listing *out, const void *loop)
{
    struct loop_part parts[LOOP_BINS];
    for (size_t i = 0, count = loop_parts(loop, LOOP_BINS, parts); i < count; i++)
        view_add(out, &(struct part_of_loop){loop, &parts[i]});
}

static void add_parts(struct listing *out)
{
    for (size_t i = 0; i < loops_table(out->a->step)->count && i < out->top; i++)
        add_parts_of_loop(out, loops_summary(out->a)[i].row);
}

static const struct view series_view = {"loop_series", part_columns,      loops_table,
                                        add_parts,     add_parts_of_loop, .only = IN_TABLE};

static void loop_columns(struct listing *out, const void *item)
{
    const struct loop_summary *loop = item;
    const struct loop_row *row = VIEW_PART(out, loop->row);
    SHOW_PATH(out, "path", row->node, .title = "loop");
    SHOW_COUNT(out, "iterations", row->iterations, .hint = "On all ranks together");
    SHOW_COUNT(out, "threads", row->threads);
    SHOW_SECONDS(out, "sum_s", row->time_s);
    SHOW_SECONDS(out, "mean_s", loop->mean_s, .hint = "Of one iteration");
    SHOW_SECONDS(out, "stddev_s", row->stddev_s, .title = "std dev");
    SHOW_SECONDS(out, "shortest_s", row->shortest_s, .title = "min");
    SHOW_SECONDS(out, "longest_s", row->longest_s, .title = "max");
    SHOW_INDEX(out, "longest_index", loop->longest_index, .title = "max at",
               .hint = "The iteration that took longest");
    SHOW_NUMBER(out, "longest_rank", row->longest_rank, .title = "on rank");
    SHOW_REAL(out, "trend", loop->trend, .hint = "From the first quarter to the last");
    SHOW_JSON(out, "series", view_list(&series_view, out->sheet, row));
    SHOW_TEXT(out, "name", view_keep(out, loop_name(out->a, row)), .only = IN_TEXT);
    SHOW_TEXT(out, "max_at", figure_index(loop->longest_index).text, .only = IN_TEXT);
    SHOW_TEXT(out, "change", figure_trend(loop->trend).text, .only = IN_TEXT, .title = "trend");
}

static void add_loops(struct listing *out)
{
    VIEW_ADD_TOP_OF(out, loops_summary(out->a), loops_table(out->a->step)->count);
}

const struct view loops_view = {
    "loops",
    loop_columns,
    loops_table,
    add_loops,
    .only = IN_TABLE | IN_JSON | IN_TEXT | IN_PAGE,
    .title = "Loops (time per iteration)",
    .subject = "Loops are",
    .text = "name iterations:11 mean_s:9 stddev_s:9 shortest_s:9 longest_s:9 max_at:11 change:8",
    .page = "path iterations mean_s stddev_s shortest_s longest_s longest_index longest_rank trend "
            "series",
    .has_charts = true,
};

static void print_first_series(FILE *out, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    bool wants_all = sheet->top == ALL_ROWS;
    size_t most = wants_all || sheet->top == 1 ? sheet->top : MOST_SERIES;
    for (size_t i = 0; i < loops_table(a->step)->count && i < most; i++)
        if (loops_summary(a)[i].row->positions > 1)
            print_loop_series(out, a, &loops_summary(a)[i], wants_all ? LOOP_BINS : SERIES_ROWS);
}

const struct source_views loops_views = {
    VIEWS(&loops_view, &series_view),
    .text[TABLES_BEFORE_CALLS] = print_first_series,
};
