/* The exchanges that a rank keeps: a priority sample, in a bounded part of the journal.
 *
 * An exchange is kept while its weight > its draw x a threshold, which rises whenever the room is
 * used up. Both sides have the same draw, and a wait adds to the weight on both. So with no message
 * between them, both keep every long wait, and short ones in proportion to their length.
 *
 * Where threads may be in MPI at once, callers hold the lock of offers.h. */
#ifndef MPI_WAITS_SAMPLE_H
#define MPI_WAITS_SAMPLE_H

#include "mpi/waits/records.h"

struct sample {
    int64_t thresholds[SAMPLE_CLASSES]; /* a copy of the head's */
    /* The entry of the latest collective in which the whole world met. Nobody can have been waiting
     * for this rank since before that. */
    int64_t met;
    char *journal;
    struct journal_wait_sample *head; /* NULL if the process keeps no sample */
    uint32_t unnumbered;              /* counts such exchanges, which gives them draws */
    bool is_stopped;                  /* a copy of the head's */
};

extern struct sample sample __attribute__((visibility("hidden")));

/* MPI has started, in a call that lasted so long. Without room in the journal it does nothing. */
void sample_start(int64_t entered, int64_t left);

/* For the child of a fork. */
void sample_forget(void);

/* Returns an unfinished record, or NULL if the rest of the profile needs the room. */
void *sample_append(size_t size);

/* False for nearly all that will not be kept, and for none that will. */
static inline bool sample_wants(enum sample_class class, uint64_t bits, int64_t weight)
{
    return weight > (int64_t)((__uint128_t)(uint64_t)sample.thresholds[class] * bits >> 64);
}

/* Returns the row's slot, or 0 if it is not kept. If `slot` holds the same exchange, as it was when
 * posted, the row takes its place. */
uint16_t sample_keep(const struct journal_exchange *row, uint16_t slot);

/* Returns what is in a slot, if that is still the same exchange as `row`; or NULL. */
const struct journal_exchange *sample_find(const struct journal_exchange *row, uint16_t slot);

/* Drops a channel's exchanges from that number on. */
void sample_retract(const struct journal_channel *channel, uint32_t number);

static inline void sample_note_partial(void)
{
    if (sample.head)
        sample.head->is_partial = true;
}

#endif
