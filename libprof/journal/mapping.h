/* A file of the spool that is mapped only as far as it is used, and grows in place.
 *
 * The file has its full size from the start, as a hole. So growing needs neither a descriptor nor
 * a path, and still works after the program has changed its root or the file has been removed.
 * Everything here is safe in a signal handler, and may change errno. */
#ifndef JOURNAL_MAPPING_H
#define JOURNAL_MAPPING_H

#include "journal/layout.h"

#include <stdbool.h>

struct mapping {
    char *bytes;
    uint32_t size;                /* that is safe to touch */
    uint32_t mapped;              /* no less than that */
    uint32_t limit;               /* which may be less than was asked for */
    enum journal_absence refusal; /* why the latest call failed */
    /* A shared flock, which outlasts the descriptor and goes with the mapping: at the exit, or an
     * exec. It tells others that the file is still being written. */
    bool holds_lock;
};

/* Maps the empty file `fd`, with `size` bytes safe to touch. */
bool mapping_create(struct mapping *mapping, int fd, uint32_t size, uint32_t limit);

/* Makes at least `size` bytes safe to touch. Whether the spool has room is the caller's to ask. */
bool mapping_grow(struct mapping *mapping, uint32_t size);

void mapping_destroy(struct mapping *mapping);

/* For the child of a fork: pointers into it stay usable, but no longer reach the file. */
void mapping_disown(const struct mapping *mapping);

/* Whether a file may grow to that size. Trying it otherwise is SIGXFSZ. */
bool file_size_is_allowed(uint64_t size);

#endif
