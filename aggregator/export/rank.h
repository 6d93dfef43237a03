/* Writes one rank's trace: a process, with lanes for its tracks. */
#ifndef EXPORT_RANK_H
#define EXPORT_RANK_H

#include "export/cursor.h"
#include "model/profile.h"

struct rank_outcome {
    bool was_traced, clock_is_adrift;
    int64_t events, cut; /* written */
    int64_t dropped;     /* by full buffers, before the range's end */
    int64_t invalid, crowded_out;
    int arrow_trouble; /* an errno, or 0 */
    unsigned gaps;     /* a bit for each trace_gap that sealing warned of */
};

/* Writes nothing if the rank has no event in the range. If the file at `path` fails part of the
 * way, what has been written stays valid, and `outcome` counts it. */
int rank_export(struct canvas *canvas, const struct process *process, const char *path,
                const struct profile *rank, struct rank_outcome *outcome, struct error *error);

#endif
