/* Joins the splits of a rank's processes into one.
 *
 * A process *leads* if it has the rank to itself while it works: the first, one that uses MPI, or a
 * program that a script runs and waits for. The leaders' parts are the rank's. The others, such as
 * a pool's workers, only explain the time in which the leaders wait. */
#ifndef SOURCES_SPLIT_LEADERS_H
#define SOURCES_SPLIT_LEADERS_H

#include "sources/split/process.h"

/* `processes` is a table of process_split, which this sorts. `rank` has its two times, and zeros.
 * Its totals then add up to the time between those. */
void leaders_join(struct table *processes, struct lane *rank);

/* Turns blocked time into what the other processes and threads did meanwhile. */
void leaders_explain_waits(const struct table *processes, struct lane *rank);

#endif
