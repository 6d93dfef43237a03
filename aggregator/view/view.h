/* A view is a table that reports show. It is declared once, and CSV, JSON, text, the page and
 * Python all come from that declaration. A function lists its columns, each with its value:
 *
 *     static void file_columns(struct listing *out, const void *item)
 *     {
 *         const struct file_row *row = item;
 *         SHOW_TEXT(out, "path", row->path);
 *         SHOW_BYTES(out, "bytes_read", row->read, .title = "read");
 *     }
 *     static const struct view files = {"files", file_columns, .table = files_table};
 *
 * The function runs once with no item, to name the columns, and then for each row. A value is
 * evaluated only where it is shown. So the function must touch `item` and `out->a` only within
 * those values or VIEW_PART, and must list the same columns each time. */
#ifndef VIEW_VIEW_H
#define VIEW_VIEW_H

#include "view/sheet.h"

#include <jansson.h>

enum view_format {
    IN_TABLE = 1 << 0, /* --table, as CSV or JSON, and so in Python */
    IN_JSON = 1 << 1,  /* the JSON report */
    IN_TEXT = 1 << 2,
    IN_PAGE = 1 << 3, /* the page's data, for a card.js */
    IN_CARD = 1 << 4, /* of a view: also a card with nothing but its table */
};

/* What was not measured is NULL, NaN or NOT_KNOWN. */
enum cell_type {
    AS_TEXT,
    AS_PATH,  /* a row of the step's tree */
    AS_RANKS, /* as "0-3,7", and as an array in the JSON report */
    AS_FLAG,
    AS_COUNT,  /* how many: 1,017 */
    AS_NUMBER, /* which one, as of a rank: 1017 */
    AS_INDEX,  /* likewise, but always known, and it may be negative */
    AS_BYTES,
    AS_SECONDS,
    AS_SHARE, /* from 0 to 1 */
    AS_REAL,
    AS_RATE, /* bytes a second */
    /* A time over ranks. Outside the JSON report, "self_s" is the five columns self_sum_s,
     * self_min_s, self_mean_s, self_max_s and self_max_rank. */
    AS_STAT,
    AS_JSON, /* a new reference, which only the JSON report and the page can hold */
};

union cell {
    const char *text;
    int64_t integer;
    double real;
    const struct rank_set *ranks;
    const struct spread *stat;
    json_t *json;
};

/* All but the first two are optional. */
struct view_column {
    const char *key;
    enum cell_type type;
    unsigned only;          /* the formats that have it */
    const char *title;      /* in lower case; else it is made from the key */
    const char *hint;       /* the page's explanation of the title */
    const char *unit;       /* where the type does not say it */
    const char *json;       /* its key in the JSON report; "a.b" is b within the object a */
    const char *if_unknown; /* the word that CSV and Python have then */
    bool is_long;           /* a sentence, of which the page keeps more than of a name */
    bool is_blank;          /* in this row of text */
};

/* clang-format off */
#define SHOW_TEXT(out, key, value, ...)    SHOW(out, key, AS_TEXT, text, value, __VA_ARGS__)
#define SHOW_PATH(out, key, value, ...)    SHOW(out, key, AS_PATH, integer, value, __VA_ARGS__)
#define SHOW_RANKS(out, key, value, ...)   SHOW(out, key, AS_RANKS, ranks, value, __VA_ARGS__)
#define SHOW_FLAG(out, key, value, ...)    SHOW(out, key, AS_FLAG, integer, value, __VA_ARGS__)
#define SHOW_COUNT(out, key, value, ...)   SHOW(out, key, AS_COUNT, integer, value, __VA_ARGS__)
#define SHOW_NUMBER(out, key, value, ...)  SHOW(out, key, AS_NUMBER, integer, value, __VA_ARGS__)
#define SHOW_INDEX(out, key, value, ...)   SHOW(out, key, AS_INDEX, integer, value, __VA_ARGS__)
#define SHOW_BYTES(out, key, value, ...)   SHOW(out, key, AS_BYTES, integer, value, __VA_ARGS__)
#define SHOW_SECONDS(out, key, value, ...) SHOW(out, key, AS_SECONDS, real, value, __VA_ARGS__)
#define SHOW_SHARE(out, key, value, ...)   SHOW(out, key, AS_SHARE, real, value, __VA_ARGS__)
#define SHOW_REAL(out, key, value, ...)    SHOW(out, key, AS_REAL, real, value, __VA_ARGS__)
#define SHOW_RATE(out, key, value, ...)    SHOW(out, key, AS_RATE, real, value, __VA_ARGS__)
#define SHOW_STAT(out, key, value, ...)    SHOW(out, key, AS_STAT, stat, value, __VA_ARGS__)
#define SHOW_JSON(out, key, value, ...)    SHOW(out, key, AS_JSON, json, value, __VA_ARGS__)
/* clang-format on */
#define SHOW(out, key, type, field, value, ...)                        \
    (listing_wants(out, &(struct view_column){key, type, __VA_ARGS__}) \
         ? listing_put(out, (union cell){.field = (value)})            \
         : (void)0)

/* Where a source's parts go in text. Within each, sources come in the order of their list. */
enum text_place {
    TABLES_BEFORE_CALLS,
    TABLES_AFTER_REGIONS,
    TABLES_AFTER_CALLS,
    LINES_AFTER_EFFICIENCY, /* in the overview and in the summary at a step's end */
    LINES_BEFORE_RESOURCES, /* in the overview alone */
    TOPS_AFTER_REGIONS,     /* in the summary alone, and so is the next */
    TOPS_AFTER_CALLS,
    TEXT_PLACES,
};

/* What a table needs in memory. Text and the page, which read few rows of ranks, offer neither. */
enum view_needs {
    NEEDS_NOTHING,
    NEEDS_RANK_ROWS,         /* the step's table `ranks` */
    NEEDS_RANK_ROWS_FOR_TOP, /* likewise, but only to choose among them */
    NEEDS_RANK_ANALYSIS,
};

struct listing;
typedef void view_columns(struct listing *out, const void *item);
typedef void view_rows_of(struct listing *out, const void *parent);

/* It needs a name, columns, and one of `table` and `rows`. Later releases keep its columns in their
 * order, so a new one goes at the end. */
struct view {
    const char *name;
    view_columns *columns;
    /* The stored table that it comes from. Where --ranks withholds that, each format says so;
     * and where it names no region, --table says that --region does not apply. */
    struct table *(*table)(const struct profile *step);
    /* Calls view_add or its kin for each item. Without it, the items are the rows of `table`, which
     * are read in bounded memory: all of them for --table and JSON, and else the first few. */
    void (*rows)(struct listing *out);
    /* Adds the items that belong to one parent: a row of `table`, or what view_list is given. */
    view_rows_of *rows_of;
    unsigned only; /* the formats in which it appears by itself, if not in all */
    enum view_needs needs;
    const char *alias; /* another name that --table takes */

    /* For people. Each has a default. */
    const char *title;
    const char *subject; /* as in "Loops are", before "known only for all ranks together" */
    /* The text table, as in "name calls:10 time_min_s:9:least_time": the column that names a row,
     * and then each with its width, and perhaps another title. */
    const char *text;
    enum text_place place;
    size_t usual_rows; /* in text, without --top */
    bool cuts_names;   /* that do not fit, which otherwise get a line of their own */
    const char *page;  /* the keys of the columns that the page needs, with spaces between */
    bool has_charts;   /* one for each row, so the page holds fewer rows */
};

/* A view's rows on their way into one format. A view uses only the first six fields. */
struct listing {
    struct sheet *sheet;
    const struct analysis *a;
    size_t top;      /* how many rows to give, where they have an order of importance */
    size_t left_out; /* for that reason */
    size_t indent;   /* of the next rows in text, if they form a tree */
    bool cuts_names; /* of the next rows in text; at first as the view says */

    const struct view *view;
    enum view_format format;
    const struct listing_writer *writer;
    struct listed_column *columns;
    size_t column_count, shown_count, row_count;
    size_t at, next; /* in `columns`: the one being put, and the one after it */
    char *kept;
};

void view_add(struct listing *out, const void *item);

/* Adds it if there are fewer than `top` rows, and else counts it as left out. */
void view_add_top(struct listing *out, const void *item);

#define VIEW_ADD_TOP_OF(out, array, count)     \
    for (size_t at_ = 0; at_ < (count); at_++) \
    view_add_top(out, &(array)[at_])

/* Passes `add` each row that one of the step's tables has for those ranks. */
void view_scan(struct listing *out, const struct table *table, int64_t first_rank,
               int64_t last_rank, view_rows_of *add);

/* Adds, as view_add_top does, the merged_row of each call of those kinds that was made directly in
 * a region; and the call_summary of each over all regions. */
void view_add_calls_in(struct listing *out, const struct merged_row *region, enum tree_kind first,
                       enum tree_kind last);
void view_add_calls(struct listing *out, enum tree_kind first, enum tree_kind last);

/* Takes over `text` for use as a value, and returns it. It lasts until the next call. */
const char *view_keep(struct listing *out, char *text);

bool view_is_withheld(const struct view *view, const struct profile *step);

static inline bool view_appears(const struct view *view, unsigned formats)
{
    return !view->only || (view->only & formats);
}

/* A column that the JSON report has within an object: a_b there is b in a. */
#define SHOW_WITHIN(show, out, object, key, value) \
    show(out, object "_" key, value, .json = object "." key)

/* A pointer that is found from the item, or NULL while there is none. */
#define VIEW_PART(out, part) ((out)->writer ? (part) : listing_no_item)

/* Shows the columns that another function has for a part of the item. */
#define SHOW_ALL(out, columns, part) columns(out, VIEW_PART(out, part))

/* "calls", "time_s", "shortest_s" and "longest_s" of a merged_row. */
view_columns view_times_columns;

/* For the macros. The NULL is a variable, or clang-tidy would follow it into the values. */
extern const void *const listing_no_item;
bool listing_wants(struct listing *out, const struct view_column *column);
void listing_put(struct listing *out, union cell cell);

#endif
