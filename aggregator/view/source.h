/* What a source adds to the reports. They reach it only through this. */
#ifndef VIEW_SOURCE_H
#define VIEW_SOURCE_H

#include "model/source.h"
#include "view/as_json.h"
#include "view/as_page.h"
#include "view/as_text.h"

/* Its views, and what it makes by hand. Each part may be NULL. */
struct source_views {
    const struct view *const *views; /* ends with NULL */
    /* Each prints after the source's views of that place, and nothing if it has nothing to say. */
    void (*text[TEXT_PLACES])(FILE *out, struct sheet *sheet);
    /* Fields of a step of the JSON report. */
    void (*json)(struct json_stream *stream, struct sheet *sheet);
    /* Fields of a step's data in the page, for its card.js. It is called again with lower limits,
     * and the same `details`, until they fit. */
    void (*page)(json_t *details, struct sheet *sheet);
    /* More columns of `regions`, whose items are merged_row, and of `ranks`. */
    view_columns *region_columns, *rank_columns;
    /* After all of those in `regions`, so that they move no released column of a later source. */
    view_columns *last_region_columns;
    /* Columns in the middle of `steps`. More of them would move the released ones that follow. */
    view_columns *inner_step_columns;
};

#define VIEWS(...)                        \
    .views = (const struct view *const[]) \
    {                                     \
        __VA_ARGS__, NULL                 \
    }

/* Prints what one source, or each, has for a place. */
void source_print(FILE *out, const struct source_views *views, enum text_place place,
                  struct sheet *sheet);
void sources_print(FILE *out, enum text_place place, struct sheet *sheet);

#endif
