/* Explains one wait by what the late rank did more than the waiter since the two last met. Both
 * methods use it, so that they mean the same by a cause. */
#ifndef SOURCES_WAITS_CAUSES_DELAY_H
#define SOURCES_WAITS_CAUSES_DELAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_SPELLS = 64
};

/* A rank's work of one kind in one region. Time in MPI is no work. */
struct spell {
    uint64_t region; /* any key that is the same in both ranks */
    int64_t doing;   /* enum split_part */
    int64_t ns;
};

/* One rank's time from the last meeting until it entered its side of the exchange. */
struct conduct {
    const struct spell *spells; /* each region and part once; those past MOST_SPELLS are ignored */
    size_t count;
    int64_t work_ns; /* all of it, which may be more than the spells have */
    /* The most that one region has of the work that is in no spell. */
    int64_t most_unlisted_ns;
    int64_t waited_ns; /* for other ranks */
};

/* Work explains a wait first, and then the late rank's own waiting. What is left, as when it was
 * in a transfer, has no cause. */
struct delay {
    int64_t own_ns;    /* the late rank worked so much longer */
    int64_t passed_ns; /* it was waiting itself, so the cause is that of those waits */
};

struct delay delay_explain(int64_t wait_ns, const struct conduct *late,
                           const struct conduct *waiter);

/* Divides `ns` among the late rank's spells: first among the regions in which it spent longer than
 * the waiter, and then among each one's parts likewise. `shares` gets one for each spell. Returns
 * what belongs to no spell, which is SPLIT_UNEXPLAINED in no region. All add up to `ns`. */
int64_t delay_divide(int64_t ns, const struct conduct *late, const struct conduct *waiter,
                     int64_t *shares);

/* Whether the late rank had its turn: it did `late_work_ns` of work right after waiting
 * `waited_ns`, and the waiter did `waiter_work_ns` meanwhile. */
bool delay_is_turn(int64_t waited_ns, int64_t late_work_ns, int64_t waiter_work_ns);

/* value * part / whole, rounded down, with `part` taken as within 0 to `whole`. */
int64_t delay_share(int64_t value, int64_t part, int64_t whole);

#endif
