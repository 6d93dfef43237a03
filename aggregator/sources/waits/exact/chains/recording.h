/* Writes a rank's history from its trace and its matched exchanges. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_RECORDING_H
#define SOURCES_WAITS_EXACT_CHAINS_RECORDING_H

#include "sources/waits/exact/chains/history.h"
#include "sources/waits/exact/matching.h"

struct recording {
    struct conference *conference;
    struct matching *matching;
    struct histories histories;
    int64_t calls, stretches; /* in this process's files so far */
};

/* `rank` has the labelled_tables, and `path` is its file. Returns false if it has no trace that can
 * be read. */
bool record_history(struct recording *recording, const struct profile *rank, const char *path,
                    struct history *history);

#endif
