/* Times loads, which nest, and books each one's own time. Only the main thread's count, as no other
 * holds up the start of the work. Every function keeps errno. */
#ifndef IMPORTS_LOADS_H
#define IMPORTS_LOADS_H

#include "imports/records.h"

struct load {
    struct import_figures before; /* the thread's totals as it began, less all that loads had */
    int64_t began_ns, pause;
    unsigned generation;
};

/* Whether a load that the calling thread begins now is to be timed. */
bool loads_are_timed(void);

/* Whether one is under way. */
bool loads_are_open(void);

void load_begins(struct load *load);

/* Returns its own figures, or all zeros if they are not to count. */
struct import_figures load_ends(const struct load *load);

void load_book(const struct load *load, const struct import_key *key,
               const struct import_figures *own);

/* The thread has spent about that long in calls on files. Safe in a signal handler. */
void loads_add_file_time(int64_t ticks);

/* For the child of a fork. */
void loads_forget(void);

#endif
