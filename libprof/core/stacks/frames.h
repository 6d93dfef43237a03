/* The calling-context tree in the journal. Threads share it with no lock, but to add a record.
 * Every function is safe in a signal handler, and needs the journal to exist. */
#ifndef CORE_STACKS_FRAMES_H
#define CORE_STACKS_FRAMES_H

#include "core/stacks/records.h"

#include <stdbool.h>
#include <stddef.h>

/* Set by a thread that is in no signal handler, and would rather wait than lose what it found. */
extern __thread bool stacks_may_wait __attribute__((visibility("hidden")));

/* How many times longer such a thread waits. Not for ever: it has blocked the program's signals. */
enum {
    STACKS_PATIENCE = 1000
};

/* As process_try_lock, with that patience. */
bool stacks_lock(void);

/* The same, but fails at once when the frames' share of the journal is used up. */
bool frames_lock(void);

/* As process_append, from that share. The process is locked. */
void *frames_append(size_t size);

/* Finds or adds the path of `count` keys, innermost first, under a region. Returns its frame, or
 * that of a shorter one with the same leaf; or else the deepest that there was room for, and sets
 * `*is_cut`; or 0. A key of kind 0 has no room.
 */
uint32_t frames_find(uint32_t region, const struct frame_key *keys, size_t count, bool *is_cut);

/* How much of the share may be taken for a new path to be added whole, and to be added at all. */
struct frames_room {
    uint32_t whole_bytes, most_bytes;
};

/* The same within that room. If the path is shortened, its `leaves` innermost keys stay. */
uint32_t frames_find_within(struct frames_room room, size_t leaves, uint32_t region,
                            const struct frame_key *keys, size_t count, bool *is_cut);

bool frames_take_less_than(uint32_t bytes);

void frames_add_periods(uint32_t frame, bool is_cut, uint32_t periods);

/* Returns 0 if there is no room. */
uint32_t frames_launch_site(uint32_t region, uint32_t frame);

/* For the child of a fork. */
void frames_forget(void);

#endif
