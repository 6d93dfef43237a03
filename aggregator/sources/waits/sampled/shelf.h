/* Holds a block of bytes for each rank, in bounded memory, and lets every process of a merge fetch
 * the blocks that the others have put there. */
#ifndef SOURCES_WAITS_SAMPLED_SHELF_H
#define SOURCES_WAITS_SAMPLED_SHELF_H

#include "crew/conference.h"

enum {
    SHELF_BYTES_IN_MEMORY = 4 << 20
};

struct shelf;

/* Past `most_in_memory` bytes, blocks go to files. */
struct shelf *shelf_create(size_t most_in_memory);

/* For a shelf that will be shared. All processes call it together. */
struct shelf *shelf_create_shared(size_t most_in_memory, struct conference *conference);

/* Accepts NULL. Other processes can no longer count on fetching this one's blocks. */
void shelf_destroy(struct shelf *shelf);

/* Copies a block, whose size must be a multiple of 8. Of two for one rank, the first counts. */
void shelf_put(struct shelf *shelf, int64_t rank, const struct bytes *block);

/* One of these follows the last shelf_put. After the first, a process can fetch only its own
 * blocks. All processes call the second together; it returns false if one of them is gone, and
 * leaves the shelf empty in all of them if there is no room for its files. */
void shelf_close(struct shelf *shelf);
bool shelf_share(struct shelf *shelf, struct conference *conference);
bool shelf_lacks_room(const struct shelf *shelf);

/* The blocks that can be fetched, in the order of their ranks. */
size_t shelf_count(const struct shelf *shelf);
int64_t shelf_rank(const struct shelf *shelf, size_t index);
bool shelf_is_own(const struct shelf *shelf, size_t index);

/* Returns the rank's block, which lasts until the next call; or NULL if it has none, or that cannot
 * be read. */
const void *shelf_fetch(struct shelf *shelf, int64_t rank, size_t *size);

#endif
