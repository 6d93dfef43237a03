/* Call paths begin with the names of regions, and so are made again when those are folded. */
#ifndef SOURCES_SAMPLES_FOLDED_NAMES_H
#define SOURCES_SAMPLES_FOLDED_NAMES_H

#include "model/profile.h"

void call_paths_follow_regions(struct profile *rank);

#endif
