/* Gathers what a step's communication says about its clocks. clocks.h says what a clock is. */
#ifndef SOURCES_WAITS_CLOCKS_BOUNDS_H
#define SOURCES_WAITS_CLOCKS_BOUNDS_H

#include "crew/pack.h"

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

/* Returns kept.h's bounded_clocks by id, with every sender among them. Add nothing afterwards. */
const struct table *clock_bounds_finish(struct clock_bounds *bounds);

/* For a `struct reduction`, whose context is the clock_bounds. */
void clock_bounds_pack(struct bytes *bytes, void *context);
void clock_bounds_absorb(const char *data, void *context);

#endif
