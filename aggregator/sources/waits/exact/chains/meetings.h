/* What the replay remembers of the collectives and the waits in which ranks have met. Its size is
 * fixed by the number of ranks, so it forgets what is old. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_MEETINGS_H
#define SOURCES_WAITS_EXACT_CHAINS_MEETINGS_H

#include <stddef.h>
#include <stdint.h>

struct meetings;

/* Ranks are numbered from 0 here. */
struct meetings *meetings_create(size_t ranks);
void meetings_destroy(struct meetings *meetings);

/* One of the two waited for the other until then. */
void meetings_note_wait(struct meetings *meetings, int64_t one, int64_t other, int64_t time_ns);

/* The rank has left a synchronising collective, which its last member had entered then. */
void meetings_note_collective(struct meetings *meetings, int64_t rank, uint64_t communicator,
                              int64_t time_ns);

/* When `rank` last met `other`, as far as `rank` has come; or 0. */
int64_t meetings_last(const struct meetings *meetings, int64_t rank, int64_t other);

/* A member enters a collective at that ideal time. Returns the latest of all that have done so. */
int64_t meetings_enter(struct meetings *meetings, uint64_t communicator, int64_t number,
                       int64_t ideal_ns);

#endif
