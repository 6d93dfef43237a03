/* A wait that both its rank and the late one have in their samples, as the search for causes gets
 * it. */
#ifndef SOURCES_WAITS_SAMPLED_WAIT_H
#define SOURCES_WAITS_SAMPLED_WAIT_H

#include <stddef.h>
#include <stdint.h>

struct sampled_side {
    int64_t rank;
    size_t row; /* of the rank's sample, as its file has it */
    /* On the step's aligned clock. The last two are those of the completing call, or NOT_KNOWN. */
    int64_t posted_ns, entry_ns, exit_ns;
    /* What was noted of the rank as it was read, at a multiple of 8 bytes. It lasts until the
     * visitor returns. */
    const void *notes;
    size_t notes_size;
};

/* One call's wait, for the partner that came last. It lasted from `waiter.entry_ns` until
 * `late.posted_ns`. */
struct sampled_wait {
    struct sampled_side waiter, late;
    int64_t wait_ns;
    /* With the waits like it that were not sampled. A rank's add up to its estimated waiting. */
    int64_t stands_for_ns;
    uint64_t waited_at; /* the site_hash of the waiter's site, or 0 */
    double draw;        /* by which both kept it; from above 0 to 1 */
};

typedef void sampled_wait_visitor(const struct sampled_wait *wait, void *context);

#endif
