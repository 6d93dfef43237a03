/* A row of integers and text as one line, "name=value;name=value", that survives an environment. */
#ifndef MODEL_ENCODING_H
#define MODEL_ENCODING_H

#include "model/table.h"

char *row_encode(const struct schema *schema, const void *row);

/* Fills a row, which then owns its text. Names that the schema lacks are skipped, and absent ones
 * are 0 or "": a job may be submitted under one release and run under the next. Returns -1 if the
 * line is malformed; the row must be freed either way. */
int row_decode(const struct schema *schema, const char *line, void *row);

#endif
