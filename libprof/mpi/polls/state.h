/* What a thread knows of its polls.
 *
 * A *gap* is the time from an empty poll to the next poll, and a *run* is a row of empty polls with
 * nothing recorded between them. In a run with short gaps, a random number of polls go untimed:
 * they form a *batch*, of which only the whole length is known. The poll after it is a sample.
 * A batch also ends at the kernel's tick, so nothing long can hide in it. */
#ifndef MPI_POLLS_STATE_H
#define MPI_POLLS_STATE_H

#include "mpi/abi.h"
#include "mpi/waits/exchanges.h"

enum {
    POLLERS = 32,
    POLLER_SHORTCUTS = 32,
    QUICK_POLL_REQUESTS = 64,
    FINE = 16, /* means are kept in these parts of a tick */
};

/* The polls of one node from one place in the program. */
struct poller {
    /* The first lines are what an untimed poll uses. */
    word quick_key; /* see poll_key; 0 if its polls always need a closer look */
    int64_t batch;  /* the start of the open one, if it is a member; or 0 */
    struct journal_node *node;
    struct journal_call_site *site;
    uint32_t offset, parent;
    uint32_t untimed; /* in the open batch */
    struct journal_envelope envelope;

    int64_t asking_since; /* the start of its first poll since one found something; or 0 */
    uint32_t timed;
    bool wastes_naps;  /* the naps after its latest empty poll were no part of a wait */
    int64_t cost, gap; /* fine means: of a poll, and of the gap after it */
    int64_t allowance; /* fine: what a loop that does nothing needs between two polls */
    int64_t work;      /* the fine mean of its gaps' excess over that */
    int64_t owed;      /* fine: the time of untimed polls that is yet to be booked */
    struct poller *next_in_batch;
};

struct polls {
    int32_t left;  /* untimed polls that may still follow */
    uint32_t tick; /* the kernel's, when the batch began */
    int64_t pause; /* likewise, the process's */
    const volatile uint32_t *kernel_tick;
    struct poller *shortcuts[POLLER_SHORTCUTS];

    struct poller *last;  /* whose timed poll was the latest, if that was empty */
    int64_t last_ended;   /* then; a batch begins there too */
    int64_t resumed;      /* when the program went on from it, which a look may have delayed */
    int64_t arrived;      /* when the next poll was called, if that is after `resumed` */
    struct poller *batch; /* the members of the open one */
    int32_t until_sample; /* what batches have left of the last random number */
    int32_t drawn;        /* that number */
    uint32_t random;
    bool has_batches; /* or else no sample comes to learn from */
    int64_t run;      /* its polls so far, but for those of the open batch */
    int64_t cut_at;   /* those of the last, if something other than a poll ended it; or 0 */
    int64_t run_began;
    struct completing_call found; /* the polls that have just ended by finding something */

    /* To measure a gap closely, the clock is read last thing in one poll and first in the next. */
    bool measures_gap;
    int64_t gap_began;
    uint32_t clock_reads_before;

    /* For each size of stall in a batch: whether one has been seen, and then whether in a poll. */
    uint32_t stalls_seen, stalls_in_polls;
    struct {
        int64_t at; /* 0 unless the thread has only spun since */
        int64_t at_ns, off_ns;
    } cpu;

    int64_t floor;   /* fine: two reads of the clock */
    int64_t reading; /* fine: from one read in order to the next */
    uint32_t next_to_replace;
    struct poller pollers[POLLERS];

    /* Of the untimed poll under way: its requests as they were, and zeros for their statuses. */
    word handles[QUICK_POLL_REQUESTS];
    struct status statuses[QUICK_POLL_REQUESTS];
};

#endif
