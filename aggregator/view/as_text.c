#include "view/as_text.h"

#include "util/text.h"
#include "view/listing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_ROWS = 20,
    LEAST_NAME_COLUMNS = 24,
    FIGURE_COLUMNS = 11,
};

/* The first column that is shown names the row, so place 1 has the first heading and figure. */
struct text_table {
    struct listing listing;
    FILE *out;
    struct heading *headings;
    struct figure *figures;
    char *name;
    bool has_headings;
};

/* Free it. */
static char *spell(const struct analysis *a, enum cell_type type, union cell cell)
{
    switch (type) {
    case AS_TEXT:
        return xstrdup(cell.text ? cell.text : "n/a");
    case AS_PATH:
        return path_end(a, cell.integer, " > ");
    case AS_RANKS:
        return text_ranges(cell.ranks->ranks, cell.ranks->count, 2);
    case AS_FLAG:
        return xstrdup(cell.integer ? "yes" : "no");
    case AS_NUMBER:
    case AS_INDEX:
        return type == AS_NUMBER && cell.integer < 0 ? xstrdup("n/a")
                                                     : xformat("%" PRId64, cell.integer);
    default:
        return xstrdup((type == AS_COUNT     ? figure_count(cell.integer)
                        : type == AS_BYTES   ? figure_bytes(cell.integer)
                        : type == AS_SECONDS ? figure_seconds(cell.real)
                        : type == AS_SHARE   ? figure_percent(cell.real)
                        : type == AS_RATE    ? figure_bandwidth(cell.real)
                                             : figure_real(cell.real))
                           .text);
    }
}

static void put(struct listing *out, const struct listed_column *column, union cell cell)
{
    struct text_table *table = (struct text_table *)out;
    char *text = spell(out->a, column->declared.type, cell);
    if (!column->place) {
        table->name = text;
        return;
    }
    bool is_figure = column->declared.type > AS_RANKS;
    char *fitting = text_shortened(text, is_figure ? REPORT_COLUMNS : (size_t)column->width);
    struct figure *figure = &table->figures[column->place - 1];
    snprintf(figure->text, sizeof figure->text, "%.*s",
             (int)text_whole_bytes(fitting, sizeof figure->text - 1), fitting);
    free(fitting);
    free(text);
}

static void start_line(struct listing *out)
{
    struct text_table *table = (struct text_table *)out;
    if (table->has_headings)
        return;
    char *title = view_title(out->view);
    print_headings(table->out, title, table->headings);
    free(title);
    table->has_headings = true;
}

static void end_row(struct listing *out)
{
    struct text_table *table = (struct text_table *)out;
    (out->cuts_names ? print_row : print_indented_long_row)(
        table->out, table->headings, out->indent, table->name, table->figures);
    free(table->name);
    memset(table->figures, 0, out->shown_count * sizeof *table->figures);
}

bool view_name_fits(const struct listing *out, const char *name)
{
    return out->format != IN_TEXT || name_fits(((const struct text_table *)out)->headings, name);
}

void view_note(struct listing *out, const char *format, ...)
{
    if (out->format != IN_TEXT)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    char *line = text_shortened(text, REPORT_COLUMNS - out->indent);
    start_line(out);
    fprintf(((struct text_table *)out)->out, "%*s%s\n", (int)out->indent, "", line);
    free(line);
    free(text);
}

/* The first column of text names the rows, or else the very first; the others follow while they
 * fit. */
static void choose_what_fits(struct listing *out)
{
    size_t name = 0, room = REPORT_COLUMNS - LEAST_NAME_COLUMNS;
    while (name < out->column_count && out->columns[name].declared.type > AS_PATH)
        name++;
    out->shown_count = 1;
    for (size_t i = 0; i < out->column_count; i++) {
        struct listed_column *column = &out->columns[i];
        size_t width = strlen(column->title) + 2;
        width = width > FIGURE_COLUMNS ? width : FIGURE_COLUMNS;
        column->width = (int)width;
        column->place = i == name % out->column_count ? 0
                        : width <= room               ? (int)out->shown_count++
                                                      : NOT_SHOWN;
        room -= column->place > 0 ? width : 0;
    }
}

void view_print(FILE *out, const struct view *view, struct sheet *sheet)
{
    static const struct listing_writer writer = {start_line, put, end_row};
    if (view_is_withheld(view, sheet->a->step)) {
        char *sentence = view_withheld_sentence(view);
        fprintf(out, "\n%s\n", sentence);
        free(sentence);
        return;
    }
    struct text_table table = {.out = out};
    struct listing *listing = &table.listing;
    listing_open(listing, view, IN_TEXT, view->text);
    if (!view->text)
        choose_what_fits(listing);
    table.headings = xcalloc(listing->shown_count, sizeof *table.headings);
    table.figures = xcalloc(listing->shown_count, sizeof *table.figures);
    for (size_t i = 0; i < listing->column_count; i++) {
        const struct listed_column *column = &listing->columns[i];
        if (column->place > 0)
            table.headings[column->place - 1] = (struct heading){column->title, column->width};
    }
    listing_start(listing, sheet,
                  sheet_top(sheet, view->usual_rows ? view->usual_rows : USUAL_ROWS), &writer);
    listing->indent = ROW_INDENT;
    listing_add_rows(listing, NULL);
    if (listing->left_out) /* a stored table's rows are in no order of time */
        fprintf(out, "  and %zu more%s; see --top all\n", listing->left_out,
                view->rows ? " with less time" : "");
    listing_close(listing);
    free(table.headings);
    free(table.figures);
}
