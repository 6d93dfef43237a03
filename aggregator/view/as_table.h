/* A view as the flat table of --table, whose first column is the step. docs/tables.md gives the
 * rules. */
#ifndef VIEW_AS_TABLE_H
#define VIEW_AS_TABLE_H

#include "view/view.h"

#include <stdio.h>

/* Start it with the first three. */
struct flat_table {
    FILE *out;
    const struct view *view;
    bool is_json; /* or else CSV */
    bool has_rows;
};

void flat_table_start(struct flat_table *table);
void flat_table_add_step(struct flat_table *table, struct sheet *sheet);
void flat_table_end(struct flat_table *table);

/* The whole CSV of rows that belong to no step: those that `rows_of` gives for `parent`. */
void view_write_csv(FILE *out, const struct view *view, const void *parent);

/* Its name, and the name, type and unit of each column. */
json_t *flat_table_describe(const struct view *view);

#endif
