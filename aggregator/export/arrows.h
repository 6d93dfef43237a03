/* Arrows from one rank's launches to their GPU operations. In Perfetto an id that several slices
 * share makes a chain of them, so each operation needs an id of its own, and its launch has to list
 * them all. Hence three passes: count the operations, write the launches, write the operations.
 *
 * The counts take a fixed amount of memory. Past half a million launches, they spill into a
 * nameless file in $TMPDIR. */
#ifndef EXPORT_ARROWS_H
#define EXPORT_ARROWS_H

#include <stdint.h>

struct arrows;

/* The arrows get the ids after `last_id`. */
struct arrows *arrows_create(uint64_t last_id);

void arrows_count(struct arrows *arrows, uint64_t flow);

/* Returns how many operations were counted for a launch, and the id of the first one's arrow. */
uint64_t arrows_leave(struct arrows *arrows, uint64_t flow, uint64_t *first_id);

/* Returns the id for one of the operations that were counted, or 0 if no launch has left. */
uint64_t arrows_arrive(struct arrows *arrows, uint64_t flow);

/* Returns 0, or the errno of the trouble that has cost some arrows. None is ever misplaced. */
int arrows_trouble(const struct arrows *arrows);

/* Returns the last id that was used. */
uint64_t arrows_destroy(struct arrows *arrows);

#endif
