/* What the writers of the formats share: a view's columns as one format has them. */
#ifndef VIEW_LISTING_H
#define VIEW_LISTING_H

#include "view/view.h"

enum {
    KEY_BYTES = 48,
    NOT_SHOWN = -1,
};

struct listed_column {
    struct view_column declared; /* of a stat's part, with that part's type and hint */
    char key[KEY_BYTES], title[KEY_BYTES];
    size_t parts; /* how many columns its declaration makes, from this one on */
    int place;    /* among those that are shown, or NOT_SHOWN */
    int width;    /* in text */
};

/* A writer's state is a struct that begins with the listing. `start_row` may be NULL. */
struct listing_writer {
    void (*start_row)(struct listing *out);
    void (*put)(struct listing *out, const struct listed_column *column, union cell cell);
    void (*end_row)(struct listing *out);
};

/* Lists the view's columns, and shows those of `chosen`, which is as a view's `text` or `page`, or
 * NULL for all. It can take rows once listing_start is called. */
void listing_open(struct listing *out, const struct view *view, enum view_format format,
                  const char *chosen);
void listing_start(struct listing *out, struct sheet *sheet, size_t top,
                   const struct listing_writer *writer);

/* Adds the view's rows of `parent`, or with NULL all of them. */
void listing_add_rows(struct listing *out, const void *parent);

void listing_close(struct listing *out);

/* The view's title, or else its name with a capital and spaces. Free it. */
char *view_title(const struct view *view);

/* The one sentence that says why a view has no rows under --ranks. Free it. */
char *view_withheld_sentence(const struct view *view);

/* The last two names of a path, with `between` between. Free it. */
char *path_end(const struct analysis *a, int64_t row, const char *between);

#endif
