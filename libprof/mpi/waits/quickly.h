/* Numbering on the path of every blocking message and collective, for wrappers to have inline. */
#ifndef MPI_WAITS_QUICKLY_H
#define MPI_WAITS_QUICKLY_H

#include "mpi/waits/offers.h"
#include "mpi/waits/wildcards.h"

/* Counts a message that one call has posted and completed, on a channel of which nothing is in
 * doubt. Returns false, having done nothing, if the message may have to be kept. */
ALWAYS_INLINE bool count_on_channel(struct journal_channel *channel, uint64_t communicator,
                                    bool receives, uint64_t received, int64_t posted, int64_t ticks)
{
    bool is_large = receives && received > SMALL_BYTES;
    int64_t since = later(is_large ? channel->posted_large : channel->posted, sample.met);
    uint64_t bits = exchange_bits(communicator, channel->count, channel->check);
    if (!USUALLY(!sample_wants(SAMPLE_OF_MESSAGES, bits, later(posted - since, ticks))))
        return false;
    channel->count++;
    channel->posted = posted;
    if (receives)
        channel->completed = posted;
    if (is_large)
        channel->posted_large = posted;
    return true;
}

/* The same for one that was counted, if it is on the channel that its route had last. */
ALWAYS_INLINE bool count_on_route(const struct route *route, word tag, bool receives,
                                  uint64_t received, int64_t entered, int64_t ticks)
{
    struct journal_channel *channel = route->channels[receives];
    return USUALLY(channel && channel->tag == (int)tag && channel->state == CHANNEL_SOUND &&
                   !(receives && wildcard_queues)) &&
           count_on_channel(channel, route->communicator->id, receives, received,
                            entered + paused_ticks(), ticks);
}

/* Likewise for a collective in which all members have met. */
ALWAYS_INLINE bool count_meeting(struct journal_communicator *communicator, int64_t entered,
                                 int64_t ticks)
{
    struct communicator_with_hints *hints = (struct communicator_with_hints *)communicator;
    if (!USUALLY(communicator && hints->is_numbered && !mpi_concurrent &&
                 !communicator->is_ambiguous && !sample.is_stopped))
        return false;
    int64_t posted = entered + paused_ticks(), *began = &hints->gaps_began[GAP_OF_MEETING];
    if (!USUALLY(!sample_wants(SAMPLE_OF_COLLECTIVES,
                               exchange_bits(communicator->id, communicator->numbered - 1, 0),
                               later(posted - later(*began, sample.met), 0) + ticks)))
        return false;
    *began = posted;
    if (hints->is_whole_world)
        sample.met = posted;
    return true;
}

#endif
