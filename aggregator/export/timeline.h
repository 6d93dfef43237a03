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

/* A format's advice. Loading takes up to four times a trace's size, and a browser's tab has about
 * 2 GB. */
#define TIMELINE_ADVICE                                                                     \
    .advice = "to see it, open it at https://ui.perfetto.dev", .large_bytes = 500 << 20,    \
    .advice_if_large =                                                                      \
        "a browser may not open a trace of over 500 MiB; export less with --ranks 0-3, or " \
        "--from 10s --to 20s, or serve this one with Perfetto's trace_processor"

#endif
