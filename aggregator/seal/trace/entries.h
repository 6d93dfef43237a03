/* The exchanges that a process left in its trace: read, checked, and put on the node's clock. They
 * take about twice the memory that they took in the spool, which `limits.trace` bounds. */
#ifndef SEAL_TRACE_ENTRIES_H
#define SEAL_TRACE_ENTRIES_H

#include "model/messages.h"
#include "seal/trace/tracks.h"

enum call_fate {
    CALL_RETURNED,
    CALL_CUT,       /* the process ended in it */
    CALL_ABANDONED, /* as by an exception; its times are only those of what came before it */
    CALL_UNTIMED,   /* it came after a pause of unknown length */
};

struct spooled_call {
    struct exchange_call call; /* its `site` is one of the process's `site_numbers` */
    int32_t polls;             /* a row of those, or NOT_KNOWN */
    uint8_t fate;
};

struct spooled_polls {
    int64_t spun_from_ns, polled_ns, polled_from_ns;
};

/* In `entry`, `completed_by` and `link` are rows plus one, or 0. `communicator` is a row, or
 * UINT32_MAX in a damaged one. */
struct spooled_exchange {
    struct message_entry entry;
    int64_t number, received;
    uint32_t posted_by; /* a row of the calls */
};

struct spooled_exchanges {
    struct table calls, polls;
    struct table exchanges; /* each thread's, in the order of posting */
    struct exchange_tables tables;
};

/* Returns NULL if the process has recorded none. */
struct spooled_exchanges *entries_read(struct making *m);

/* Accepts NULL. */
void entries_destroy(struct spooled_exchanges *all);

static inline const struct spooled_call *spooled_call_at(const struct spooled_exchanges *all,
                                                         uint32_t row)
{
    return (const struct spooled_call *)all->calls.rows + row;
}

#endif
