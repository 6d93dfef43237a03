#include "sources/loops/views/text.h"

#include "model/tree.h"
#include "sources/loops/summary.h"
#include "util/alloc.h"
#include "util/text.h"
#include "view/layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LOOPS = 20,
    MOST_SERIES = 2,
    SERIES_ROWS = 8,
    BAR_COLUMNS = 40,
    SERIES_NAME_COLUMNS = 70,
};

/* clang-format off */
static const struct heading of_loops[] = {
    {"iterations", 11}, {"mean", 9}, {"std dev", 9}, {"min", 9}, {"max", 9}, {"max at", 11},
    {"trend", 8}, {0}};
/* clang-format on */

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

void print_loop_summaries(FILE *out, const struct analysis *a, const struct loop_summary *loops,
                          size_t count)
{
    if (count)
        print_headings(out, "Loops (time per iteration)", of_loops);
    for (const struct loop_summary *loop = loops; loop < END_OF(loops, count); loop++) {
        const struct loop_row *row = loop->row;
        char *name = loop_name(a, row);
        print_long_row(
            out, of_loops, name,
            (struct figure[]){figure_count(row->iterations), figure_seconds(loop->mean_s),
                              figure_seconds(row->stddev_s), figure_seconds(row->shortest_s),
                              figure_seconds(row->longest_s), figure_index(loop->longest_index),
                              figure_trend(loop->trend)});
        free(name);
    }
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

void print_loop_tables(FILE *out, const struct analysis *a, const struct report_options *options)
{
    size_t count = loops_table(a->step)->count, most = rows_to_show(options, MOST_LOOPS);
    size_t shown = count < most ? count : most;
    bool wants_all = options->top == ALL_ROWS;
    if (loops_table(a->step)->is_withheld)
        fputs("\nLoops are known only for all ranks together.\n", out);
    print_loop_summaries(out, a, loops_summary(a), shown);
    print_left_out(out, count, most);
    for (size_t i = 0; i < shown && (wants_all || i < MOST_SERIES); i++)
        if (loops_summary(a)[i].row->positions > 1)
            print_loop_series(out, a, &loops_summary(a)[i], wants_all ? LOOP_BINS : SERIES_ROWS);
}
