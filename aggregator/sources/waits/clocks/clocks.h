/* Aligns the clocks of a step's nodes from its communication. A method gathers bounds in each
 * process of the crew, and the processes then agree on a map for each clock.
 *
 * A clock is a number that is the same for ranks whose times can be compared as they are. Times are
 * the nanoseconds of real time that sealing gave. Any value is safe to pass. */
#ifndef SOURCES_WAITS_CLOCKS_H
#define SOURCES_WAITS_CLOCKS_H

#include "crew/crew.h"

/* The clock of a rank's trace. That of its other times is in seal/node_clock.h. */
uint64_t clock_of_trace(const struct rank_row *rank);

/* Keeps the most telling of what it is given, in memory that grows only with the clocks. What it
 * keeps depends neither on the order nor on which process was given what. */
struct clock_bounds;

struct clock_bounds *clock_bounds_create(void);
void clock_bounds_destroy(struct clock_bounds *bounds);

/* A call on one clock that cannot have returned before a call on another was entered: a receive and
 * its send, or a member of a broadcast with data and its root. Give only sure matches. */
struct clock_message {
    uint64_t from, to;
    int64_t sent_ns;             /* the entry of the send, on `from` */
    int64_t entered_ns, left_ns; /* of the call that completed the receive, on `to` */
    int64_t bytes;
    bool is_alone; /* that call is known to have waited for nothing else */
};

/* It returns at once if both clocks are the same. */
void clock_bounds_add_message(struct clock_bounds *bounds, const struct clock_message *message);

/* One member's call in a collective that nobody leaves before all have entered. It needs no
 * matching, and members may be missing. */
struct clock_meeting {
    uint64_t clock;
    uint64_t communicator, count; /* the same in all members */
    int64_t entered_ns, left_ns;
};

void clock_bounds_add_meeting(struct clock_bounds *bounds, const struct clock_meeting *meeting);

/* A rank's MPI_Init. It counts only where nothing better is known. */
void clock_bounds_add_init(struct clock_bounds *bounds, uint64_t clock, int64_t entered_ns,
                           int64_t left_ns);

struct clocks;

/* All processes call it together, and get the same result. Returns NULL if one of them is gone. */
struct clocks *clocks_agree(const struct crew *crew, struct clock_bounds *bounds);

/* Accepts NULL. */
void clocks_destroy(struct clocks *clocks);

/* Returns NULL for a clock that needs no correction or is not known, and if `clocks` is NULL. The
 * map lasts as long as `clocks`. */
struct clock_map;
const struct clock_map *clocks_map(const struct clocks *clocks, uint64_t clock);

/* Returns the time on the common clock, which never falls as `ns` rises. `map` may be NULL. */
int64_t clock_map_ns(const struct clock_map *map, int64_t ns);

/* How far apart two aligned clocks may still be: 0 for one clock, and NOT_KNOWN if nothing links
 * them, so that their times cannot be compared. */
int64_t clocks_doubt_ns(const struct clocks *clocks, uint64_t one, uint64_t other);

#endif
