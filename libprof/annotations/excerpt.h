/* Excerpts: the part of the journal that was recorded during some spans of time. Caliper's configs
 * start and stop by these, so they disturb neither each other nor the job's own profile.
 *
 * Counts and times are those of the spans. Extremes, traces and the iterations of loops cannot be
 * taken apart, and stay whole. Callers serialise their calls. All may change errno. */
#ifndef ANNOTATIONS_EXCERPT_H
#define ANNOTATIONS_EXCERPT_H

#include "annotations/recorder.h"

/* Returns NULL if the process cannot record. The others accept that. */
struct jobprof_excerpt *excerpt_create(void);
void excerpt_destroy(struct jobprof_excerpt *excerpt);

/* Begins or ends a span. */
void excerpt_set_open(struct jobprof_excerpt *excerpt, bool is_open);

/* Writes it as a journal, into a new file of the spool. What lay inside a region that `choose`
 * drops moves up a level. Returns the file's path, which lasts until the next call; or NULL, with
 * errno. */
const char *excerpt_save(struct jobprof_excerpt *excerpt, jobprof_chooser *choose, void *context);

#endif
