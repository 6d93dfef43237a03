/* A job's traces as one timeline, in any format that has a writer. Ranks are read and written one
 * after another, so memory does not depend on the length of their traces. */
#ifndef EXPORT_TIMELINE_H
#define EXPORT_TIMELINE_H

#include "export/format.h"
#include "export/writer.h"

/* A format's `check`. */
int timeline_check(const struct export_request *request, const char *path, struct error *error);

/* A format's `write`. It fails, and says why, if there is no event to write. */
int timeline_export(const struct export_request *request, const struct timeline_writer *writer,
                    struct output *output, char **contents, struct error *error);

/* A format's `advise`. */
void timeline_advise(int64_t bytes);

#endif
