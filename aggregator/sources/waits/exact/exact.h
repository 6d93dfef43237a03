/* Wait states from the messages in the ranks' traces. */
#ifndef SOURCES_WAITS_EXACT_H
#define SOURCES_WAITS_EXACT_H

#include "crew/conference.h"
#include "sources/waits/found.h"

struct exact;

/* As `compare` of model/merging.h. It leaves NULL in every process if the step was not traced, or
 * its traces lack too much. */
bool exact_compare(struct conference *conference, struct exact **outcome);

/* Fills `found` for one of this process's ranks. Returns false, and adds nothing, if it cannot; if
 * that is for lack of room, the rank gets a warning. */
bool exact_find(struct exact *outcome, struct profile *rank, struct found *found);

/* Accepts NULL. */
void exact_destroy(struct exact *outcome);

#endif
