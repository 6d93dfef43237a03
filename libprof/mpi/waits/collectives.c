/* Numbers collectives by their communicator's count. */
#include "mpi/waits/offers.h"

ALWAYS_INLINE enum sampled_kind kind_of(const struct mpi_call *call, uint64_t bytes)
{
    bool is_even = !call->send.counts && !call->receive.counts;
    if (call->send.type && is_even && !bytes)
        return SAMPLED_ALONE;
    return call->joins_parents ? SAMPLED_UNKNOWN : collective_kind(call->class);
}

ALWAYS_INLINE bool is_loose(const struct mpi_call *call)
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
                 sample.head && !sample.is_stopped))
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

ALWAYS_INLINE enum gap_sort sort_of(const struct exchange *exchange, const struct route *route)
{
    if (exchange->kind == SAMPLED_ALL)
        return exchange->tag == LOOSE_COLLECTIVE ? GAP_OF_OTHERS : GAP_OF_MEETING;
    if (exchange->kind == SAMPLED_FROM_ROOT)
        return route->rank == route->communicator->rank ? GAP_OF_ROOT : GAP_OF_LEAF;
    return exchange->kind == SAMPLED_TO_ROOT ? GAP_OF_GATHERING : GAP_OF_OTHERS;
}

/* Ends the gap before a collective, and returns where it began. */
ALWAYS_INLINE int64_t end_gap(const struct route *route, enum gap_sort sort, int64_t at)
{
    int64_t *began = ((struct communicator_with_hints *)route->communicator)->gaps_began;
    int64_t since = later(began[sort], later(began[GAP_OF_MEETING], sample.met));
    began[sort] = at;
    return since;
}

static void skip(const struct route *route)
{
    sample_note_partial();
    route->communicator->offered_from = route->communicator->numbered;
}

/* It describes the collective anew, so that its caller need not hold all of that. */
APART void keep_collective(struct thread *thread, const struct mpi_call *call,
                           const struct route *route, uint64_t bytes, uint32_t node, int64_t since,
                           int64_t weight)
{
    struct completing_call visit = completing_call_of(thread, node);
    struct exchange exchange = describe(call, route, bytes);
    exchange.posted = steady_entry(&visit);
    exchange.since = since;
    offer_slowly(thread, &exchange, &visit, weight, 0);
}

APART void pass_over(struct thread *thread, const struct mpi_call *call, const struct route *route,
                     uint64_t bytes, uint32_t node)
{
    struct completing_call visit = completing_call_of(thread, node);
    struct exchange exchange = describe(call, route, bytes);
    if (exchange.state == EXCHANGE_NUMBERED)
        skip(route);
    else
        offer_without_number(exchange.kind, &visit);
}

ALWAYS_INLINE void offer_whole(struct thread *thread, const struct mpi_call *call,
                               const struct route *route, uint64_t bytes, uint32_t node)
{
    struct completing_call visit = completing_call_of(thread, node);
    struct exchange exchange = describe(call, route, bytes);
    int64_t posted = steady_entry(&visit);
    if (!USUALLY(route->communicator && exchange.state == EXCHANGE_NUMBERED && posted)) {
        pass_over(thread, call, route, bytes, node);
        return;
    }
    enum gap_sort sort = sort_of(&exchange, route);
    int64_t since = end_gap(route, sort, posted);
    int64_t first = sort != GAP_OF_MEETING && sort != GAP_OF_OTHERS && bytes > SMALL_BYTES
                        ? earlier(since, end_gap(route, GAP_OF_LARGE_ROOTED, posted))
                        : since;
    struct communicator_with_hints *hints = (struct communicator_with_hints *)route->communicator;
    /* Where the root changes, the ranks last met in a call in which this one had the other role. */
    if (sort == GAP_OF_ROOT || sort == GAP_OF_LEAF)
        since = later(since, hints->gaps_began[sort == GAP_OF_ROOT ? GAP_OF_LEAF : GAP_OF_ROOT]);
    hints->is_numbered = true;
    hints->is_whole_world = hints->record.size == process.journal.header->identity.size;
    if (sort == GAP_OF_MEETING && hints->is_whole_world)
        sample.met = posted;
    /* Up to its exit, so that it is about the same on all members. */
    int64_t weight = later(posted - first, 0) + visit.ticks;
    if (!USUALLY(!sample_wants(SAMPLE_OF_COLLECTIVES,
                               exchange_bits(exchange.communicator, exchange.number, 0), weight)))
        keep_collective(thread, call, route, bytes, node, since, weight);
}

void exchange_collective(struct thread *thread, const struct mpi_call *call,
                         const struct route *route, uint64_t bytes, uint32_t node)
{
    bool is_locked = lock();
    offer_whole(thread, call, route, bytes, node);
    unlock(is_locked);
}

void exchange_collective_posted(struct thread *thread, const struct mpi_call *call,
                                const struct route *route, uint64_t bytes, uint32_t node,
                                struct exchange *exchange)
{
    struct completing_call visit = completing_call_of(thread, node);
    bool is_locked = lock();
    *exchange = describe(call, route, bytes);
    if (call->persistent) {
        /* Members may start them in different orders, so each has a count of its own. */
        exchange->communicator = exchange_bits(exchange->communicator, exchange->number, 1) >> 1;
        exchange->number = UINT32_MAX;
        exchange->state = EXCHANGE_IDLE;
    } else if (route->communicator && exchange->state == EXCHANGE_NUMBERED) {
        exchange->posted = steady_entry(&visit);
        if (exchange->posted) {
            exchange->since = end_gap(route, GAP_OF_OTHERS, exchange->posted);
            offer_posted(thread, exchange);
        } else {
            skip(route);
            exchange->state = EXCHANGE_UNNUMBERED;
        }
    }
    unlock(is_locked);
}

void exchange_restarted(struct thread *thread, struct exchange *exchange, uint32_t node)
{
    struct completing_call call = completing_call_of(thread, node);
    int64_t before = exchange->posted;
    bool is_locked = lock();
    exchange->number++;
    exchange->state = EXCHANGE_UNNUMBERED;
    if (exchange->kind >= SAMPLED_ALL && sample.head && !sample.is_stopped &&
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

/* Other members may record theirs, so it is counted. Those inside a call are alike on all. */
void exchange_collective_unseen(word handle)
{
    struct journal_communicator *communicator = communicators_member(handle, -1).communicator;
    if (!communicator)
        return;
    communicator->numbered++;
    if (!thread_call_frame)
        skip(&(struct route){.communicator = communicator});
}
