/* The calling-context tree in the journal. Threads share it with no lock, but to add a record.
 * Every function is safe in a signal handler, and needs the journal to exist. */
#ifndef SAMPLING_FRAMES_H
#define SAMPLING_FRAMES_H

#include "sampling/records.h"

#include <stdbool.h>
#include <stddef.h>

/* As process_try_lock, but fails at once when the samples' share of the journal is used up. */
bool frames_lock(void);

/* As process_append, from that share. The process is locked. */
void *frames_append(size_t size);

/* Finds or adds the path of `count` keys, innermost first, under a region. Returns its frame, or
 * that of a shorter one with the same leaf; or else the deepest that there was room for, and sets
 * `*is_cut`; or 0. A key of kind 0 has no room.
 */
uint32_t frames_find(uint32_t region, const struct frame_key *keys, size_t count, bool *is_cut);

void frames_add_periods(uint32_t frame, bool is_cut, uint32_t periods);

/* Returns 0 if there is no room. */
uint32_t frames_launch_site(uint32_t region, uint32_t frame);

/* For the child of a fork. */
void frames_forget(void);

#endif
