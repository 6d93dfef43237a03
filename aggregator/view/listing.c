#include "view/listing.h"

#include "model/rank_tables.h"
#include "model/tree.h"
#include "util/alloc.h"
#include "util/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct stat_part {
    const char *ending, *title, *hint;
} stat_parts[] = {
    {"sum_s", "total", "On all ranks together"},
    {"min_s", "min", "On the rank with least"},
    {"mean_s", "mean", "Over ranks, of each rank\u2019s total"},
    {"max_s", "max", "On the rank with most"},
    {"max_rank", "max rank", "The rank with most"},
};

enum {
    STAT_PARTS = LENGTH_OF(stat_parts)
};

const void *const listing_no_item = NULL;

static void spell_with_spaces(char *words)
{
    for (; (words = strchr(words, '_')); words++)
        *words = ' ';
}

static struct listed_column *add_column(struct listing *out, const struct view_column *declared)
{
    out->columns = xreallocarray(out->columns, out->column_count + 1, sizeof *out->columns);
    struct listed_column *column = &out->columns[out->column_count];
    *column = (struct listed_column){*declared, .parts = 1, .place = (int)out->column_count++};
    return column;
}

static void list_column(struct listing *out, const struct view_column *declared)
{
    int stem = (int)strlen(declared->key) - (text_ends_with(declared->key, "_s") ? 2 : 0);
    char title[KEY_BYTES];
    snprintf(title, sizeof title, "%.*s", declared->title ? KEY_BYTES : stem,
             declared->title ? declared->title : declared->key);
    spell_with_spaces(title);
    if (declared->type != AS_STAT || out->format == IN_JSON) {
        struct listed_column *column = add_column(out, declared);
        snprintf(column->key, KEY_BYTES, "%s", declared->key);
        snprintf(column->title, KEY_BYTES, "%s", title);
        return;
    }
    for (size_t i = 0; i < STAT_PARTS; i++) {
        struct listed_column *column = add_column(out, declared);
        column->parts = STAT_PARTS - i;
        column->declared.type = i + 1 < STAT_PARTS ? AS_SECONDS : AS_NUMBER;
        column->declared.hint = stat_parts[i].hint;
        snprintf(column->key, KEY_BYTES, "%.*s_%s", stem, declared->key, stat_parts[i].ending);
        snprintf(column->title, KEY_BYTES, "%s%s%s", stat_parts[i].title, *title ? " " : "", title);
    }
}

bool listing_wants(struct listing *out, const struct view_column *column)
{
    if ((column->only && !(column->only & out->format)) ||
        (column->type == AS_JSON && !(out->format & (IN_JSON | IN_PAGE))))
        return false;
    if (!out->writer) {
        list_column(out, column);
        return false;
    }
    out->at = out->next;
    out->next += out->columns[out->at].parts;
    if (column->is_blank && out->format == IN_TEXT)
        return false;
    for (size_t i = out->at; i < out->next; i++)
        if (out->columns[i].place != NOT_SHOWN)
            return true;
    return false;
}

void listing_put(struct listing *out, union cell cell)
{
    const struct listed_column *column = &out->columns[out->at];
    if (column->parts == 1) {
        out->writer->put(out, column, cell);
        return;
    }
    const struct spread *stat =
        cell.stat ? cell.stat : &(struct spread){NAN, NAN, NAN, NAN, NOT_KNOWN};
    const union cell parts[STAT_PARTS] = {{.real = stat->sum},
                                          {.real = stat->min},
                                          {.real = stat->mean},
                                          {.real = stat->max},
                                          {.integer = stat->max_rank}};
    for (size_t i = 0; i < STAT_PARTS; i++)
        if (column[i].place != NOT_SHOWN)
            out->writer->put(out, &column[i], parts[i]);
}

/* `choice` is "key", "key:width" or "key:width:title". */
static void choose(struct listing *out, char *choice)
{
    const char *key = strsep(&choice, ":"), *width = strsep(&choice, ":");
    for (size_t i = 0; i < out->column_count; i++) {
        struct listed_column *column = &out->columns[i];
        if (strcmp(column->key, key) != 0)
            continue;
        column->place = (int)out->shown_count++;
        column->width = width ? (int)strtol(width, NULL, 10) : 0;
        if (choice) {
            spell_with_spaces(choice);
            snprintf(column->title, KEY_BYTES, "%s", choice);
        }
        return;
    }
    fprintf(stderr, "jobprof: the view %s has no column %s\n", out->view->name, key);
    abort();
}

void listing_open(struct listing *out, const struct view *view, enum view_format format,
                  const char *chosen)
{
    *out = (struct listing){.view = view, .format = format, .cuts_names = view->cuts_names};
    view->columns(out, NULL);
    if (!chosen) {
        out->shown_count = out->column_count;
        return;
    }
    for (size_t i = 0; i < out->column_count; i++)
        out->columns[i].place = NOT_SHOWN;
    char *choices = xstrdup(chosen);
    for (char *rest = choices; rest;)
        choose(out, strsep(&rest, " "));
    free(choices);
}

void listing_start(struct listing *out, struct sheet *sheet, size_t top,
                   const struct listing_writer *writer)
{
    out->sheet = sheet;
    out->a = sheet ? sheet->a : NULL;
    out->top = top;
    out->writer = writer;
}

void listing_close(struct listing *out)
{
    free(out->columns);
    free(out->kept);
}

void view_add(struct listing *out, const void *item)
{
    out->next = 0;
    if (out->writer->start_row)
        out->writer->start_row(out);
    out->view->columns(out, item);
    out->writer->end_row(out);
    out->row_count++;
}

void view_add_top(struct listing *out, const void *item)
{
    if (out->row_count < out->top)
        view_add(out, item);
    else
        out->left_out++;
}

void view_add_calls_in(struct listing *out, const struct merged_row *region, enum tree_kind first,
                       enum tree_kind last)
{
    const struct merged_row *rows = out->a->step->tree.rows;
    const struct tree_links *links = out->sheet->links;
    for (int64_t at = links[region - rows].first_child; at; at = links[at].next_sibling)
        if (rows[at].key.kind >= first && rows[at].key.kind <= last)
            view_add_top(out, &rows[at]);
}

void view_add_calls(struct listing *out, enum tree_kind first, enum tree_kind last)
{
    for (size_t i = 0; i < out->a->step->calls.count; i++)
        if (out->a->calls[i].row->key.kind >= first && out->a->calls[i].row->key.kind <= last)
            view_add_top(out, &out->a->calls[i]);
}

struct scan {
    struct listing *out;
    view_rows_of *add;
};

static void add_batch(const struct table *rows, void *context)
{
    const struct scan *scan = context;
    for (size_t i = 0; i < rows->count; i++)
        scan->add(scan->out, table_row(rows, i));
}

void view_scan(struct listing *out, const struct table *table, int64_t first_rank,
               int64_t last_rank, view_rows_of *add)
{
    struct sheet *sheet = out->sheet;
    if (!sheet->is_damaged)
        sheet->is_damaged = step_scan(out->a->step, table, first_rank, last_rank, add_batch,
                                      &(struct scan){out, add}, &sheet->error) < 0;
}

void listing_add_rows(struct listing *out, const void *parent)
{
    const struct view *view = out->view;
    view_rows_of *add = out->format & (IN_TABLE | IN_JSON) ? view_add : view_add_top;
    if (parent)
        view->rows_of(out, parent);
    else if (view->rows)
        view->rows(out);
    else
        view_scan(out, view->table(out->a->step), 0, INT64_MAX,
                  view->rows_of ? view->rows_of : add);
}

const char *view_keep(struct listing *out, char *text)
{
    free(out->kept);
    return out->kept = text;
}

bool view_is_withheld(const struct view *view, const struct profile *step)
{
    return view->table && view->table(step)->is_withheld;
}

char *view_title(const struct view *view)
{
    char *title = xstrdup(view->title ? view->title : view->name);
    spell_with_spaces(title);
    *title = (char)toupper((unsigned char)*title);
    return title;
}

char *view_withheld_sentence(const struct view *view)
{
    return view->subject
               ? xformat("%s known only for all ranks together.", view->subject)
               : xformat("The table %s is known only for all ranks together.", view->name);
}

char *path_end(const struct analysis *a, int64_t row, const char *between)
{
    const char *names[MOST_TREE_DEPTH];
    size_t depth = tree_path(&a->step->tree, row, names);
    return depth > 1 ? xformat("%s%s%s", names[depth - 2], between, names[depth - 1])
                     : xstrdup(depth ? names[0] : "");
}

void view_times_columns(struct listing *out, const void *item)
{
    const struct merged_row *row = item;
    SHOW_COUNT(out, "calls", row->totals.calls, .hint = "On all ranks together");
    SHOW_STAT(out, "time_s", &row->time, .title = "");
    SHOW_SECONDS(out, "shortest_s", row->totals.shortest_s);
    SHOW_SECONDS(out, "longest_s", row->totals.longest_s);
}
