/* Bounds the paths of timed calls in a step that was not sampled. Its ranks have only their
 * costliest anyway, and the totals are with the call sites. */
#ifndef SOURCES_SAMPLES_LIMIT_H
#define SOURCES_SAMPLES_LIMIT_H

#include "model/merging.h"

extern const struct name_limit call_path_limit;

#endif
