/* Writes one rank's trace: a process, with lanes for its tracks. */
#ifndef EXPORT_RANK_H
#define EXPORT_RANK_H

#include "export/cursor.h"
#include "export/messages.h"
#include "model/profile.h"

struct rank_outcome {
    bool was_traced, clock_is_adrift;
    int64_t events, cut; /* written */
    int64_t dropped;     /* by full buffers, before the range's end */
    int64_t invalid, crowded_out;
    int arrow_trouble; /* an errno, or 0 */
    unsigned gaps;     /* a bit for each trace_gap that sealing warned of */
};

/* In valid UTF-8. It names the track's process, unless that is `main_pid` or `main_pid` is
 * NOT_KNOWN. */
char *track_name(const struct track_row *track, int64_t main_pid);

/* As `gaps` of rank_outcome. */
unsigned rank_trace_gaps(const struct profile *rank);

/* Writes nothing if the rank has no event in the range. If the file at `path` fails part of the
 * way, what has been written stays valid, and `outcome` counts it. */
int rank_export(struct canvas *canvas, struct step_messages *messages,
                const struct process *process, const char *path, const struct profile *rank,
                struct rank_outcome *outcome, struct error *error);

#endif
