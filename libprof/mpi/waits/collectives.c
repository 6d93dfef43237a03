/* Numbers collectives by their communicator's count. */
#include "mpi/waits/offers.h"

static enum sampled_kind kind_of(const struct mpi_call *call, uint64_t bytes)
{
    bool is_even = !call->send.counts && !call->receive.counts;
    if (call->send.type && is_even && !bytes)
        return SAMPLED_ALONE;
    return call->joins_parents ? SAMPLED_UNKNOWN : collective_kind(call->class);
}

static bool is_loose(const struct mpi_call *call)
{
    return call->send.counts || call->receive.counts || call->class == CALL_FENCE ||
           call->class == CALL_HANDLE;
}

/* Leaves it unnumbered if its members may not agree. */
ALWAYS_INLINE struct exchange describe(const struct mpi_call *call, const struct route *route,
                                       uint64_t bytes)
{
    const struct journal_communicator *communicator = route->communicator;
    enum sampled_kind kind = kind_of(call, bytes);
    if (!USUALLY(communicator && !communicator->is_ambiguous && !communicator->is_inter &&
                 sample.head && !sample.head->is_stopped))
        return (struct exchange){.kind = SAMPLED_UNKNOWN, .state = EXCHANGE_UNNUMBERED};
    if (kind < SAMPLED_ALL || communicator->size == 1)
        return (struct exchange){.kind = communicator->size == 1 ? SAMPLED_ALONE : kind,
                                 .state = EXCHANGE_UNNUMBERED};
    return (struct exchange){.communicator = communicator->id,
                             .peer = kind == SAMPLED_PREFIX ? communicator->rank
                                     : call->root           ? route->world_rank
                                                            : JOURNAL_NONE,
                             .tag = kind == SAMPLED_ALL && is_loose(call) ? LOOSE_COLLECTIVE : 0,
                             .number = communicator->numbered - 1,
                             .check = (uint32_t)communicator->size,
                             .bytes = exchange_bytes(bytes),
                             .kind = (uint8_t)kind,
                             .state = EXCHANGE_NUMBERED};
}

/* A member that is late for a collective that need not wait for it may be waited for only in a
 * later one. So a gap ends only with a collective in which all have met, or with one of the same
 * sort. */
enum gap_sort {
    GAP_OF_MEETING,
    GAP_OF_ROOT,
    GAP_OF_LEAF,
    GAP_OF_GATHERING,
    GAP_OF_OTHERS,
    GAP_OF_LARGE_ROOTED,
    GAP_SORTS
};
_Static_assert((int)GAP_SORTS == COMMUNICATOR_GAPS, "a communicator has room for each");

static enum gap_sort sort_of(const struct exchange *exchange, const struct route *route,
                             bool is_blocking)
{
    if (is_blocking && exchange->kind == SAMPLED_FROM_ROOT)
        return route->rank == route->communicator->rank ? GAP_OF_ROOT : GAP_OF_LEAF;
    if (is_blocking && exchange->kind == SAMPLED_TO_ROOT)
        return GAP_OF_GATHERING;
    return is_blocking && exchange->kind == SAMPLED_ALL && exchange->tag != LOOSE_COLLECTIVE
               ? GAP_OF_MEETING
               : GAP_OF_OTHERS;
}

/* `visit` is NULL if a later call will complete it. */
ALWAYS_INLINE void offer_collective(struct thread *thread, struct exchange *exchange,
                                    const struct route *route, const struct completing_call *visit)
{
    int64_t *began = ((struct communicator_with_hints *)route->communicator)->gaps_began;
    enum gap_sort sort = sort_of(exchange, route, visit != NULL);
    int64_t met = later(began[GAP_OF_MEETING], sample.met);
    int64_t since = exchange->since = later(began[sort], met);
    began[sort] = exchange->posted + (sort == GAP_OF_MEETING ? visit->ticks : 0);
    if (!visit) {
        offer_posted(thread, exchange);
        return;
    }
    if (sort != GAP_OF_MEETING && sort != GAP_OF_OTHERS && exchange->bytes > SMALL_BYTES) {
        since = earlier(since, later(began[GAP_OF_LARGE_ROOTED], met));
        began[GAP_OF_LARGE_ROOTED] = exchange->posted;
    }
    /* Up to its exit, so that it is about the same on all members. */
    int64_t weight = later(exchange->posted - since, 0) + visit->ticks;
    if (!USUALLY(!is_wanted(exchange, weight)))
        offer_slowly(thread, exchange, visit, weight, 0);
    if (sort == GAP_OF_MEETING &&
        route->communicator->size == process.journal.header->identity.size)
        sample.met = exchange->posted;
}

void exchange_collective(struct thread *thread, const struct mpi_call *call,
                         const struct route *route, uint64_t bytes, uint32_t node,
                         struct exchange *pending)
{
    struct completing_call visit = completing_call_of(thread, node);
    bool is_locked = lock();
    struct exchange exchange = describe(call, route, bytes);
    if (call->persistent) {
        /* Members may start them in different orders, so each has a count of its own. */
        exchange.communicator = exchange_bits(exchange.communicator, exchange.number, 1) >> 1;
        exchange.number = UINT32_MAX;
        exchange.state = EXCHANGE_IDLE;
    } else if (exchange.state != EXCHANGE_NUMBERED) {
        if (!pending)
            offer_without_number(exchange.kind, &visit);
    } else if ((exchange.posted = steady_entry(&visit))) {
        offer_collective(thread, &exchange, route, pending ? NULL : &visit);
    } else {
        sample_note_partial();
        route->communicator->offered_from = route->communicator->numbered;
        exchange.state = EXCHANGE_UNNUMBERED;
    }
    unlock(is_locked);
    if (pending)
        *pending = exchange;
}

void exchange_restarted(struct thread *thread, struct exchange *exchange, uint32_t node)
{
    struct completing_call call = completing_call_of(thread, node);
    int64_t before = exchange->posted;
    bool is_locked = lock();
    exchange->number++;
    exchange->state = EXCHANGE_UNNUMBERED;
    if (exchange->kind >= SAMPLED_ALL && sample.head && !sample.head->is_stopped &&
        (exchange->posted = steady_entry(&call))) {
        exchange->since = later(before, sample.met);
        exchange->state = EXCHANGE_NUMBERED;
        offer_posted(thread, exchange);
    } else if (exchange->kind >= SAMPLED_ALL) {
        sample_note_partial();
    }
    unlock(is_locked);
}

void exchange_collective_failed(const struct route *route)
{
    if (route->communicator) {
        route->communicator->is_ambiguous = true;
        sample_note_partial();
    }
}
