/* Numbers messages on their channels, and follows their requests to the end. */
#include "mpi/waits/channels.h"
#include "mpi/waits/quickly.h"

/* A poll is too quick to be announced, so among threads its message may be found and numbered in
 * another order than those of other threads' receives. */
static struct {
    const struct thread *first;
    bool are_several, take_by_polls;
} receivers;

static inline struct journal_channel *channel_of(const struct exchange *exchange)
{
    return channel_find(exchange->communicator, channel_address(exchange->peer, exchange->tag,
                                                                exchange->kind != SAMPLED_SEND));
}

/* The cancelling of an earlier one may have made its number wrong. */
static bool still_has_number(const struct exchange *exchange, const struct journal_channel *channel)
{
    return exchange_class(exchange->kind) == SAMPLE_OF_COLLECTIVES ||
           (channel && (channel->state != CHANNEL_SPOILED || exchange->number < channel->count));
}

APART void keep_completed(struct thread *thread, const struct exchange *exchange,
                          const struct completing_call *call, int64_t weight, uint64_t bytes)
{
    const struct journal_channel *channel = channel_of(exchange);
    struct exchange whole = *exchange;
    whole.bytes = exchange_bytes(bytes);
    if (still_has_number(exchange, channel))
        offer_slowly(thread, &whole, call, weight, channel ? channel->completed : 0);
    else
        offer_without_number(SAMPLED_UNKNOWN, call);
}

/* `status` is that of a receive, or else NULL. */
static void offer_completed(struct thread *thread, const struct exchange *exchange,
                            const struct completing_call *call, const void *status)
{
    if (!USUALLY(exchange->state == EXCHANGE_NUMBERED)) {
        offer_without_number(exchange->kind == SAMPLED_ALONE ? SAMPLED_ALONE : SAMPLED_UNKNOWN,
                             call);
        return;
    }
    /* Only hints are written, so it does not matter whose it is by now. */
    struct journal_channel *channel =
        exchange->kind == SAMPLED_RECEIVE ? channel_at(exchange->channel) : NULL;
    uint64_t bytes = status ? abi_status_bytes(status) : exchange->bytes;
    int64_t since = exchange->since;
    if (channel && bytes > SMALL_BYTES) {
        since = earlier(since, later(channel->posted_large, sample.met));
        channel->posted_large = later(channel->posted_large, exchange->posted);
    }
    int64_t weight = later(exchange->posted - since, call->ticks);
    if (bytes > SMALL_BYTES) /* its partner may have been held up until this call moved the data */
        weight = later(weight, call->entered + paused_ticks() - exchange->posted);
    if (!USUALLY(!is_wanted(exchange, weight)) && call->node)
        keep_completed(thread, exchange, call, weight, bytes);
    if (channel && call->node)
        channel->completed = call->entered + paused_ticks();
}

static struct wildcard wildcard_of(const struct exchange *exchange)
{
    return (struct wildcard){exchange->communicator, exchange->peer, exchange->tag};
}

static void note_receiver(const struct thread *thread)
{
    receivers.are_several |= receivers.first && receivers.first != thread;
    receivers.first = receivers.first ? receivers.first : thread;
}

void exchanges_note_prober(const struct thread *thread, const struct mpi_call *call)
{
    bool is_locked = lock();
    note_receiver(thread);
    receivers.take_by_polls |= call->takes_message;
    unlock(is_locked);
}

static void post_wildcard(const struct thread *thread, struct address address)
{
    if (address.communicator &&
        !wildcards_post((struct wildcard){address.communicator->id, address.peer, address.tag},
                        mpi_concurrent ? thread : NULL))
        channels_spoil(address.communicator->id);
}

void exchange_begins_among_threads(const struct thread *thread, struct address to, bool receives)
{
    bool is_locked = lock();
    if (receives)
        note_receiver(thread);
    struct journal_channel *channel = channel_get(to.communicator, to.peer, to.tag, receives);
    if (channel && channel->threads == UINT8_MAX)
        channel_spoil(channel);
    else if (channel)
        channel->is_contested |= channel->threads++ != 0;
    else if (receives && address_is_wild(to))
        post_wildcard(thread, to);
    unlock(is_locked);
}

/* Returns whether the caller has had the channel to itself. */
static bool leave_channel(struct journal_channel *channel, bool has_begun)
{
    channel->threads -= has_begun && channel->threads;
    bool is_alone = !channel->is_contested && !channel->threads;
    channel->is_contested = channel->threads != 0;
    return is_alone;
}

/* How a message comes to be numbered. */
struct turn {
    int64_t posted;               /* 0 if its call is not counted */
    const struct wildcard *ended; /* which received it, or NULL */
    bool has_begun;               /* on this very channel, among threads */
    bool is_in_doubt;
};

/* `exchange` has its kind. */
static void number_message(struct exchange *exchange, struct address address, struct turn turn)
{
    bool receives = exchange->kind != SAMPLED_SEND, is_taken = exchange->kind != SAMPLED_PROBE;
    struct journal_channel *channel =
        channel_get(address.communicator, address.peer, address.tag, receives);
    exchange->state = EXCHANGE_UNNUMBERED;
    turn.is_in_doubt |= channel && !leave_channel(channel, turn.has_begun);
    if (!channel || channel->state != CHANNEL_SOUND) {
        if (channel)
            channel_spoil(channel);
        else if (address.peer != JOURNAL_OUTSIDE)
            sample_note_partial();
        return;
    }
    if (channel->tag != address.tag) {
        channel->check = channel_check(channel, address.tag);
        channel->tag = address.tag;
        channel->probed = 0;
    }
    exchange->communicator = address.communicator->id;
    exchange->peer = address.peer;
    exchange->tag = address.tag;
    exchange->channel = channel_offset(channel);
    exchange->number = channel->count;
    exchange->check = channel->check;
    exchange->posted = turn.posted;
    exchange->since = later(channel->posted, sample.met);
    if (receives)
        turn.is_in_doubt |= !wildcards_let_pass(wildcard_of(exchange), turn.ended, is_taken) ||
                            (receivers.are_several && receivers.take_by_polls);
    exchange->state = turn.is_in_doubt || !turn.posted ? EXCHANGE_COUNTED : EXCHANGE_NUMBERED;
    if (!is_taken) {
        if (channel->probed == channel->count + 1 && !turn.is_in_doubt) { /* found before */
            exchange->kind = SAMPLED_ALONE;
            exchange->state = EXCHANGE_UNNUMBERED;
        }
        channel->probed = channel->count + 1;
        return;
    }
    if (exchange->state == EXCHANGE_COUNTED) {
        sample_note_partial();
        channel->offered_from = channel->count + 1;
    }
    channel->count++;
    channel->posted = later(channel->posted, turn.posted);
}

/* Returns the channel if number_message would do no more than count on it. */
ALWAYS_INLINE struct journal_channel *plain_channel(const struct thread *thread,
                                                    struct address address, bool receives,
                                                    uint32_t node, int64_t pause)
{
    if (!USUALLY(address.communicator && !mpi_concurrent && node && pause >= 0 &&
                 !thread_node(thread, node)->uncounted && !(receives && wildcard_queues)))
        return NULL;
    struct journal_channel *channel = channel_find(
        address.communicator->id, channel_address(address.peer, address.tag, receives));
    return USUALLY(channel && channel->tag == address.tag && channel->state == CHANNEL_SOUND)
               ? channel
               : NULL;
}

/* Returns the channel if it has been able to count_on_channel; or else NULL. */
ALWAYS_INLINE struct journal_channel *count_plainly(const struct thread *thread,
                                                    struct address address, bool receives,
                                                    const void *status, uint32_t node)
{
    int64_t pause = paused_ticks(), entered = thread_node(thread, node)->entered;
    struct journal_channel *channel = plain_channel(thread, address, receives, node, pause);
    return channel && count_on_channel(channel, address.communicator->id, receives,
                                       receives ? abi_status_bytes(status) : 0, entered + pause,
                                       thread->looks.stretch_began - entered)
               ? channel
               : NULL;
}

APART void send_with_care(struct thread *thread, struct address to, uint64_t bytes, uint32_t node,
                          uint32_t requests)
{
    struct completing_call call = completing_call_of(thread, node);
    struct exchange exchange = {.kind = SAMPLED_SEND, .bytes = exchange_bytes(bytes)};
    call.requests = requests;
    bool is_locked = lock();
    number_message(&exchange, to, (struct turn){steady_entry(&call), .has_begun = is_locked});
    offer_completed(thread, &exchange, &call, NULL);
    unlock(is_locked);
}

void exchange_sent(struct thread *thread, struct route *route, word tag, uint64_t bytes,
                   uint32_t node, uint32_t requests)
{
    struct address to = address_of(route, tag);
    struct journal_channel *channel = count_plainly(thread, to, false, NULL, node);
    if (channel)
        route->channels[false] = channel;
    else
        send_with_care(thread, to, bytes, node, requests);
}

/* Where a wildcard's message came from. The communicator is NULL if it has been freed since. */
static struct address true_address(struct thread *thread, uint64_t communicator, word handle,
                                   const void *status)
{
    const struct route *route = route_find(thread, handle, abi_status_source(status));
    struct address address = address_of(route, (word)abi_status_tag(status));
    if (address.communicator && address.communicator->id != communicator)
        address.communicator = NULL;
    return address;
}

/* `exchange` is the wildcard as it was posted, and becomes its message. */
static void number_wildcard(struct exchange *exchange, struct address from, bool is_queued,
                            struct turn turn)
{
    struct wildcard wildcard = wildcard_of(exchange);
    if (is_queued) {
        turn.is_in_doubt |= !wildcards_end(wildcard, exchange->number);
        turn.ended = &wildcard;
    }
    if (!from.communicator || address_is_wild(from))
        channels_spoil(wildcard.communicator);
    number_message(exchange, from, turn);
}

/* For a call that both posts and completes a receive or a probe. */
APART void receive_with_care(struct thread *thread, struct exchange *exchange, struct address from,
                             const void *status, const struct completing_call *call, bool is_poll)
{
    bool is_wild = from.communicator && address_is_wild(from);
    if (is_wild) {
        exchange->communicator = from.communicator->id;
        exchange->peer = from.peer;
        exchange->tag = from.tag;
        from = true_address(thread, exchange->communicator, exchange->handle, status);
    }
    bool is_locked = lock(), has_begun = is_locked && !is_poll;
    struct turn turn = {steady_entry(call), .has_begun = has_begun && !is_wild,
                        .is_in_doubt = is_poll && receivers.are_several};
    if (is_wild) {
        exchange->number = wildcards_latest(wildcard_of(exchange));
        number_wildcard(exchange, from, has_begun, turn);
    } else {
        number_message(exchange, from, turn);
    }
    offer_completed(thread, exchange, call, status);
    unlock(is_locked);
}

APART void receive_unusually(struct thread *thread, struct address from, word comm,
                             const void *status, uint32_t node, uint32_t requests)
{
    struct completing_call call = completing_call_of(thread, node);
    call.requests = requests;
    receive_with_care(thread, &(struct exchange){.kind = SAMPLED_RECEIVE, .handle = comm}, from,
                      status, &call, false);
}

void exchange_received(struct thread *thread, struct route *route, word tag, const void *status,
                       uint32_t node, uint32_t requests)
{
    struct address posted = address_of(route, tag), from = posted;
    word comm = route->handle;
    if (address_is_wild(posted)) {
        route = route_find(thread, comm, abi_status_source(status));
        from = address_of(route, (word)abi_status_tag(status));
    }
    struct journal_channel *channel = count_plainly(thread, from, true, status, node);
    if (channel)
        route->channels[true] = channel;
    else
        receive_unusually(thread, posted, comm, status, node, requests);
}

void exchange_probed(struct thread *thread, const struct mpi_call *call, const word *arg,
                     const struct completing_call *probe)
{
    const struct route *route = route_find(thread, arg[call->comm], (int)arg[call->receive.peer]);
    struct exchange exchange = {.kind = call->takes_message ? SAMPLED_RECEIVE : SAMPLED_PROBE,
                                .handle = arg[call->comm]};
    if (route->rank != abi.proc_null)
        receive_with_care(thread, &exchange, address_of(route, arg[call->receive.tag]),
                          (const void *)arg[call->status], probe, call->class == CALL_POLL);
}

APART void post_with_care(struct thread *thread, struct address address, uint32_t node,
                          struct exchange *exchange)
{
    struct completing_call call = completing_call_of(thread, node);
    bool is_locked = lock();
    if (exchange->kind == SAMPLED_RECEIVE && address.communicator && address_is_wild(address)) {
        if (!is_locked)
            post_wildcard(thread, address);
        exchange->communicator = address.communicator->id;
        exchange->peer = address.peer;
        exchange->tag = address.tag;
        exchange->number = wildcards_latest(wildcard_of(exchange));
        exchange->posted = steady_entry(&call);
        exchange->state = EXCHANGE_WILDCARD;
    } else {
        number_message(exchange, address,
                       (struct turn){steady_entry(&call), .has_begun = is_locked});
        if (exchange->state == EXCHANGE_NUMBERED)
            offer_posted(thread, exchange);
    }
    unlock(is_locked);
}

void exchange_posted(struct thread *thread, struct address address, uint32_t node,
                     struct exchange *exchange)
{
    int64_t pause = paused_ticks();
    struct journal_channel *channel =
        plain_channel(thread, address, exchange->kind != SAMPLED_SEND, node, pause);
    if (!channel) {
        post_with_care(thread, address, node, exchange);
        return;
    }
    exchange->communicator = address.communicator->id;
    exchange->since = later(channel->posted, sample.met);
    exchange->posted = channel->posted = thread_node(thread, node)->entered + pause;
    exchange->peer = address.peer;
    exchange->tag = address.tag;
    exchange->channel = channel_offset(channel);
    exchange->number = channel->count++;
    exchange->check = channel->check;
    exchange->state = EXCHANGE_NUMBERED;
    offer_posted(thread, exchange);
}

static void lose(struct address address, bool receives, bool has_begun)
{
    if (!address.communicator)
        return;
    struct wildcard posted = {address.communicator->id, address.peer, address.tag};
    if (receives && address_is_wild(address)) {
        if (has_begun)
            wildcards_end(posted, wildcards_latest(posted));
        channels_spoil(posted.communicator);
    } else if (address.peer >= 0 && address.tag >= 0) {
        uint32_t place = channel_address(address.peer, address.tag, receives);
        struct journal_channel *channel = channel_find(posted.communicator, place);
        if (channel)
            leave_channel(channel, has_begun);
        channel_lose(posted.communicator, place);
    }
}

void exchange_failed(struct address address, bool receives)
{
    bool is_locked = lock();
    lose(address, receives, is_locked);
    unlock(is_locked);
}

static void lose_side(const struct mpi_call *call, const struct side *side, const word *arg)
{
    if (!side->peer)
        return;
    struct member member = communicators_member(abi_handle(arg[call->comm]), (int)arg[side->peer]);
    int tag = (int)arg[side->tag];
    bool is_locked = lock();
    lose((struct address){member.communicator, member.world_rank, tag < 0 ? JOURNAL_ANY : tag},
         side == &call->receive, false);
    unlock(is_locked);
}

void exchange_unseen(const struct mpi_call *call, const word *arg)
{
    if (!sample.head || !call->comm)
        return;
    lose_side(call, &call->send, arg);
    lose_side(call, &call->receive, arg);
}

void exchange_cancelling(struct exchange *exchange)
{
    if (exchange->is_cancelling || exchange->state < EXCHANGE_COUNTED ||
        exchange_class(exchange->kind) != SAMPLE_OF_MESSAGES)
        return;
    exchange->is_cancelling = true;
    bool is_locked = lock();
    struct journal_channel *channel = channel_of(exchange);
    if (exchange->state != EXCHANGE_WILDCARD && channel && exchange->number < channel->count) {
        sample_retract(channel, exchange->number);
        if (channel->state == CHANNEL_SOUND && channel->count == exchange->number + 1 &&
            channel->tag == exchange->tag && !channel->threads) {
            channel->state = CHANNEL_CANCELLING;
        } else {
            channel_spoil(channel);
            channel->count = exchange->number;
        }
    } else if (exchange->state != EXCHANGE_WILDCARD && !channel) {
        struct journal_channel gone = {.address = channel_address(exchange->peer, exchange->tag,
                                                                  exchange->kind != SAMPLED_SEND)};
        gone.key = exchange->communicator ^ gone.address;
        sample_retract(&gone, exchange->number);
    }
    if (exchange->has_send)
        channels_spoil(exchange->communicator);
    unlock(is_locked);
}

/* Returns whether it was cancelled. */
static bool settle_cancelling(const struct exchange *exchange, const void *status)
{
    bool is_cancelled = abi_status_cancelled(status);
    if (exchange->state == EXCHANGE_WILDCARD) {
        if (is_cancelled)
            wildcards_end(wildcard_of(exchange), exchange->number);
        return is_cancelled;
    }
    struct journal_channel *channel = channel_of(exchange);
    if (channel && channel->state == CHANNEL_CANCELLING && channel->count == exchange->number + 1) {
        channel->count -= is_cancelled;
        channel->probed = 0;
        channel->state = CHANNEL_SOUND;
    }
    return is_cancelled;
}

APART void complete_with_care(struct thread *thread, struct exchange exchange,
                              const struct completing_call *call, const void *status)
{
    bool is_wild = exchange.state == EXCHANGE_WILDCARD;
    struct address from = {0};
    if (is_wild && !abi_status_cancelled(status))
        from = true_address(thread, exchange.communicator, exchange.handle, status);
    bool is_locked = lock();
    if (exchange.is_cancelling && settle_cancelling(&exchange, status)) {
        offer_without_number(SAMPLED_ALONE, call);
    } else {
        if (is_wild)
            number_wildcard(&exchange, from, true, (struct turn){exchange.posted});
        if (is_wild && !call->node && exchange.state == EXCHANGE_NUMBERED)
            offer_posted(thread, &exchange);
        offer_completed(thread, &exchange, call, exchange.kind == SAMPLED_RECEIVE ? status : NULL);
    }
    unlock(is_locked);
}

void exchange_completed(struct thread *thread, const struct exchange *exchange,
                        const struct completing_call *call, const void *status)
{
    if (USUALLY(!mpi_concurrent && !exchange_needs_status(exchange)))
        offer_completed(thread, exchange, call, exchange->kind == SAMPLED_RECEIVE ? status : NULL);
    else
        complete_with_care(thread, *exchange, call, status);
}

void exchange_abandoned(const struct exchange *exchange)
{
    bool is_locked = lock();
    if (exchange->state == EXCHANGE_WILDCARD) {
        wildcards_end(wildcard_of(exchange), exchange->number);
        channels_spoil(exchange->communicator);
    }
    unlock(is_locked);
}
