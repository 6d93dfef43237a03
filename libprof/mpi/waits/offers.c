#include "mpi/waits/offers.h"

#include "core/stacks/call_sites.h"
#include "mpi/waits/activity.h"
#include "mpi/waits/channels.h"

pthread_mutex_t offers_mutex = PTHREAD_MUTEX_INITIALIZER;

static void add_call(struct journal_exchange *row, const struct completing_call *call,
                     int64_t pause)
{
    const struct journal_call_site *site = thread_call_site;
    row->entered = call->entered + pause;
    row->left = call->left + pause;
    row->in_call = (uint32_t)((uint64_t)call->ticks >> exchange_shift(row));
    row->place = site && site->node == call->node ? process_offset_of(site) : call->node;
    row->requests = call->requests < UINT8_MAX ? (uint8_t)call->requests : UINT8_MAX;
}

/* Ranks that send to each other in turn last met in a message that went the other way. Returns when
 * this rank posted its side of that, as far as it knows. */
static int64_t note_direction(const struct journal_exchange *row, bool receives)
{
    static struct kept_messages {
        int32_t peer;
        int64_t posted[2];
    } kept[16];
    if (exchange_class(row->kind) != SAMPLE_OF_MESSAGES)
        return 0;
    struct kept_messages *with_peer = &kept[(uint32_t)row->peer % (sizeof kept / sizeof *kept)];
    if (with_peer->peer != row->peer)
        *with_peer = (struct kept_messages){row->peer};
    with_peer->posted[receives] = later(row->posted, receives ? row->entered : 0);
    const struct journal_channel *back =
        channel_find(row->communicator, channel_address(row->peer, row->tag, !receives));
    return later(with_peer->posted[!receives], back ? later(back->posted, back->completed) : 0);
}

uint16_t offer_slowly(struct thread *thread, const struct exchange *exchange,
                      const struct completing_call *call, int64_t weight, int64_t met)
{
    int64_t pause = paused_ticks();
    if (!sample.head || pause < 0)
        return 0;
    struct journal_exchange row = {.communicator = exchange->communicator,
                                   .posted = exchange->posted,
                                   .weight = weight,
                                   .peer = exchange->peer,
                                   .tag = exchange->tag,
                                   .number = exchange->number,
                                   .check = exchange->check,
                                   .bytes = exchange->bytes,
                                   .kind = exchange->kind};
    if (call)
        add_call(&row, call, pause);
    const struct journal_exchange *posted = sample_find(&row, exchange->slot);
    bool receives = row.kind == SAMPLED_RECEIVE || row.kind == SAMPLED_PROBE;
    int64_t recent = note_direction(&row, receives) - pause;
    if (receives && call)
        activity_account(thread, later(met, sample.met) - pause, recent, call->entered,
                         &row.account);
    else if (posted)
        row.account = posted->account;
    else if (!receives)
        activity_account(thread, exchange->since - pause, recent, exchange->posted - pause,
                         &row.account);
    return sample_keep(&row, exchange->slot);
}

void keep_without_number(enum sampled_kind kind, const struct completing_call *call,
                         uint32_t number)
{
    int64_t pause = paused_ticks();
    struct journal_exchange row = {.posted = call->entered + pause,
                                   .weight = call->ticks,
                                   .peer = JOURNAL_NONE,
                                   .number = number,
                                   .kind = (uint8_t)kind};
    if (sample.head && pause >= 0) {
        add_call(&row, call, pause);
        sample_keep(&row, 0);
    }
}

void exchange_without_number(enum sampled_kind kind, const struct completing_call *call)
{
    bool is_locked = lock();
    offer_without_number(kind, call);
    unlock(is_locked);
}
