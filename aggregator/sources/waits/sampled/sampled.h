/* Wait states from the sample of exchanges that every rank keeps. */
#ifndef SOURCES_WAITS_SAMPLED_H
#define SOURCES_WAITS_SAMPLED_H

#include "crew/conference.h"
#include "sources/waits/found.h"

struct sampled;

/* As `compare` of model/merging.h. It leaves NULL in every process if no rank has a sample. */
bool sampled_compare(struct conference *conference, struct sampled **outcome);

/* Whether nothing was found because scratch files could not be written. Accepts NULL. */
bool sampled_lacks_room(const struct sampled *outcome);

/* Fills `found` for one of this process's ranks. Returns false, and adds nothing, if it cannot. */
bool sampled_find(struct sampled *outcome, const struct profile *rank, struct found *found);

/* Accepts NULL. */
void sampled_destroy(struct sampled *outcome);

#endif
