/* The watcher's quick looks at the processes that have journals: their CPU time, and whether they
 * are stopped. They come at every sixtieth of a rank's age, so what falls between two of them is a
 * small part of any run, and their number grows only with the logarithm of its length. */
#ifndef LIVE_GLANCES_H
#define LIVE_GLANCES_H

#include "sources/split/outside.h"

struct glances {
    const char *spool;
    struct table views;                            /* of outside_view */
    int64_t earlier_ns, before_ns, now_ns, due_ns; /* of four rounds in a row */
    int64_t own_stop_ns; /* since when the watcher itself was stopped until now, or 0 */
    int64_t youngest_ns; /* the start of the latest rank */
    bool has_lost_one;   /* in this round */
    size_t count, count_before, rounds; /* the first two are of processes in a round */
};

void glances_init(struct glances *glances, const char *spool);
void glances_destroy(struct glances *glances);

/* A round is a call of each, with any number of the second. The caller has SIGCONT blocked. The
 * last returns when the next round is due, in seconds on the monotonic clock. */
void glances_begin(struct glances *glances);
void glance_at(struct glances *glances, const struct journal_header *header);
double glances_end(struct glances *glances);

/* Notes the CPU time of a rank's first process and all that it has started. */
void glances_note_tree(struct glances *glances, int64_t pid, double cpu_s);

#endif
