/* A device's busy time, with overlap counted once over all the processes of a node.
 *
 * A process gathers spans into a batch. Settling merges that into a file in the spool, which holds
 * the device's latest busy spans, and so learns how much of the batch was covered already. */
#ifndef GPU_BUSY_H
#define GPU_BUSY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BUSY_BATCH = 2048,
    BUSY_MOST_SPANS = 1 << 17, /* in the file; the older half goes when it is full */
};

struct span {
    int64_t begin, end;
};

/* Starts as zeros, but for `file`. Callers serialise their calls and save errno. */
struct busy {
    uint64_t file;  /* a number that names the file */
    int64_t *total; /* what the batch has been added to */
    bool was_locked_out;
    size_t count;
    struct span batch[BUSY_BATCH];
};

/* Adds the span's length to `*total` at once. A later settling takes the overlap off again. Both
 * return false if that could not be found in full, so that the total may be too high. */
bool busy_add(struct busy *busy, const char *spool, int64_t *total, struct span span);
bool busy_settle(struct busy *busy, const char *spool);

#endif
