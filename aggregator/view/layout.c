#include "view/layout.h"

#include "model/tree.h"
#include "util/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static size_t line_columns = REPORT_COLUMNS;

void layout_narrow_lines(size_t columns)
{
    line_columns = columns < REPORT_COLUMNS ? columns : REPORT_COLUMNS;
}

void print_line(FILE *out, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *raw = xvformat(format, arguments);
    va_end(arguments);
    char *text = text_printable(raw);
    for (const char *rest = text; *rest; label = "") {
        size_t width, length = text_fit(rest, line_columns - LABEL_COLUMNS, &width);
        const char *space = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;
        if (space && space > rest)
            length = (size_t)(space - rest);
        fprintf(out, "  %-*s%.*s\n", LABEL_COLUMNS - 2, label, (int)length, rest);
        rest += length + (rest[length] == ' ');
    }
    free(text);
    free(raw);
}

static size_t least_name_columns;

void layout_widen_names(size_t columns)
{
    least_name_columns = columns;
}

static size_t name_columns(const struct heading *headings)
{
    size_t columns = REPORT_COLUMNS;
    for (; headings->title; headings++)
        columns -= (size_t)headings->width;
    return columns > least_name_columns ? columns : least_name_columns;
}

static void print_name(FILE *out, const struct heading *headings, size_t indent, const char *name)
{
    char *cell = text_cell(name, name_columns(headings) - indent);
    fprintf(out, "%*s%s", (int)indent, "", cell);
    free(cell);
}

void print_headings(FILE *out, const char *title, const struct heading *headings)
{
    fputc('\n', out);
    print_name(out, headings, 0, title);
    for (; headings->title; headings++)
        fprintf(out, "%*s", headings->width, headings->title);
    fputc('\n', out);
}

void print_row(FILE *out, const struct heading *headings, size_t indent, const char *name,
               const struct figure *figures)
{
    print_name(out, headings, indent, name);
    for (; headings->title; headings++)
        fprintf(out, "%*s", headings->width, (figures++)->text);
    fputc('\n', out);
}

static bool fits_after(const struct heading *headings, size_t indent, const char *name)
{
    char *printable = text_printable(name);
    size_t width;
    bool fits = !printable[text_fit(printable, name_columns(headings) - indent, &width)];
    free(printable);
    return fits;
}

bool name_fits(const struct heading *headings, const char *name)
{
    return fits_after(headings, ROW_INDENT, name);
}

void print_indented_long_row(FILE *out, const struct heading *headings, size_t indent,
                             const char *name, const struct figure *figures)
{
    char *line = text_shortened(name, REPORT_COLUMNS - indent);
    bool fits = fits_after(headings, indent, line);
    if (!fits)
        fprintf(out, "%*s%s\n", (int)indent, "", line);
    print_row(out, headings, indent, fits ? line : "", figures);
    free(line);
}

void print_long_row(FILE *out, const struct heading *headings, const char *name,
                    const struct figure *figures)
{
    print_indented_long_row(out, headings, ROW_INDENT, name, figures);
}

size_t region_indent(const struct table *tree, int64_t row)
{
    const char *path[MOST_TREE_DEPTH];
    size_t indent = ROW_INDENT * tree_path(tree, row, path);
    return indent < MOST_REGION_INDENT ? indent : MOST_REGION_INDENT;
}
