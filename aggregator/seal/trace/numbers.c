#include "seal/trace/numbers.h"

#include "util/alloc.h"

#include <stdlib.h>

/* One direction between two ranks, with one tag. With JOURNAL_ANY for the peer or the tag, it
 * stands for all that a wildcard may have taken a message from. */
struct channel {
    uint32_t communicator;
    int32_t peer, tag;
    bool is_used, sends;
    bool is_in_doubt;
    int64_t count;
    /* The posting call that has ended last, and the exchanges of the call that has begun last. */
    int32_t busy_tid;
    int64_t busy_until_ns;
    size_t latest_from, latest_until; /* places in the order of posting */
};

struct channels {
    struct channel *slots;
    size_t mask, count;
    bool has_wildcards;
};

static struct channel *slot_of(const struct channels *channels, struct channel key)
{
    uint64_t hash = (uint64_t)(uint32_t)key.peer << 32 | (uint32_t)key.tag;
    hash = hash * UINT64_C(0x9e3779b97f4a7c15) + UINT64_C(2) * key.communicator + key.sends;
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t at = hash >> 32;; at++) {
        struct channel *slot = &channels->slots[at & channels->mask];
        if (!slot->is_used || (slot->communicator == key.communicator && slot->peer == key.peer &&
                               slot->tag == key.tag && slot->sends == key.sends))
            return slot;
    }
}

static void grow(struct channels *channels)
{
    struct channels old = *channels;
    channels->mask = 2 * old.mask + 1;
    channels->slots = xcalloc(channels->mask + 1, sizeof *channels->slots);
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].is_used)
            *slot_of(channels, old.slots[i]) = old.slots[i];
    free(old.slots);
}

static struct channel key_of(const struct message_entry *entry)
{
    return (struct channel){entry->communicator, entry->peer, entry->tag, true,
                            entry->kind == TRACED_SEND};
}

static bool takes_message(const struct message_entry *entry)
{
    return entry->kind != TRACED_PROBE || entry->flags & TRACED_MATCHED;
}

static struct channel *channel_of(struct channels *channels, const struct message_entry *entry)
{
    if (channels->count >= channels->mask / 4 * 3)
        grow(channels);
    struct channel key = key_of(entry);
    struct channel *channel = slot_of(channels, key);
    if (!channel->is_used) {
        *channel = key;
        channels->count++;
    }
    return channel;
}

/* Whether an earlier receive, of which the sender or the tag never became known, may have taken a
 * message from this channel. */
static bool is_under_wildcard(const struct channels *channels, const struct channel *channel)
{
    if (!channels->has_wildcards || channel->sends)
        return false;
    uint32_t communicator = channel->communicator;
    return slot_of(channels, (struct channel){communicator, JOURNAL_ANY, channel->tag})->is_used ||
           slot_of(channels, (struct channel){communicator, channel->peer, JOURNAL_ANY})->is_used ||
           slot_of(channels, (struct channel){communicator, JOURNAL_ANY, JOURNAL_ANY})->is_used;
}

static int64_t count_of_skipped(const struct message_entry *entry)
{
    return entry->bytes > INT64_MAX ? INT64_MAX : (int64_t)entry->bytes;
}

static int64_t take_number(struct channels *channels, const struct message_entry *entry,
                           bool is_in_doubt)
{
    bool takes = takes_message(entry);
    bool is_wildcard = entry->peer == JOURNAL_ANY || entry->tag == JOURNAL_ANY;
    if (is_wildcard && !takes)
        return NOT_KNOWN;
    struct channel *channel = channel_of(channels, entry);
    channels->has_wildcards |= is_wildcard;
    channel->is_in_doubt |= is_in_doubt && takes;
    int64_t number = channel->count;
    channel->count =
        add_counts(number, entry->state & ENTRY_SKIPPED ? count_of_skipped(entry) : takes);
    return entry->peer < 0 || entry->tag < 0 || is_in_doubt || channel->is_in_doubt ||
                   is_under_wildcard(channels, channel)
               ? NOT_KNOWN
               : number;
}

/* Where two threads are posting on a channel at once, MPI may take them in either order. */
static void drop_contested(struct channels *channels, struct spooled_exchanges *all,
                           const struct pair *order, size_t place)
{
    struct spooled_exchange *exchanges = all->exchanges.rows,
                            *own = &exchanges[order[place].second];
    const struct exchange_call *call = &spooled_call_at(all, own->posted_by)->call;
    struct channel *channel = channel_of(channels, &own->entry);
    bool is_contested = call->begin_ns < channel->busy_until_ns && call->tid != channel->busy_tid;
    own->number = is_contested ? NOT_KNOWN : own->number;
    if (!takes_message(&own->entry))
        return;
    for (; is_contested && channel->latest_from < channel->latest_until; channel->latest_from++) {
        struct spooled_exchange *earlier = &exchanges[order[channel->latest_from].second];
        if (earlier->entry.kind != TRACED_COLLECTIVE &&
            slot_of(channels, key_of(&earlier->entry)) == channel)
            earlier->number = NOT_KNOWN;
    }
    const struct spooled_exchange *latest =
        channel->latest_until ? &exchanges[order[channel->latest_until - 1].second] : NULL;
    if (!latest || latest->posted_by != own->posted_by)
        channel->latest_from = place;
    else if (latest->number == NOT_KNOWN)
        own->number = NOT_KNOWN;
    channel->latest_until = place + 1;
    if (call->end_ns > channel->busy_until_ns) {
        channel->busy_until_ns = call->end_ns;
        channel->busy_tid = call->tid;
    }
}

static void note_skipped(struct exchange_extent *extent, const struct message_entry *entry,
                         int64_t at_ns)
{
    extent->skipped = add_counts(extent->skipped, count_of_skipped(entry));
    if (extent->first_skipped_unix_ns == NOT_KNOWN)
        extent->first_skipped_unix_ns = at_ns;
}

void exchanges_number(struct spooled_exchanges *all, const struct pair *order)
{
    struct channels channels = {.mask = 31};
    struct spooled_exchange *exchanges = all->exchanges.rows;
    struct exchange_extent *extent = &all->tables.extent;
    grow(&channels);
    for (size_t i = 0; i < all->exchanges.count; i++) {
        struct spooled_exchange *exchange = &exchanges[order[i].second];
        const struct message_entry *entry = &exchange->entry;
        const struct spooled_call *posted = spooled_call_at(all, exchange->posted_by);
        if (entry->state & ENTRY_SKIPPED)
            note_skipped(extent, entry, posted->call.begin_ns);
        /* Another thread's buffer may have had no room for what came before. */
        bool follows_loss =
            extent->full_unix_ns != NOT_KNOWN && posted->call.begin_ns > extent->full_unix_ns;
        if (entry->state & (ENTRY_REFUSED | ENTRY_UNNUMBERED) || entry->flags & TRACED_CANCELLED)
            exchange->number = NOT_KNOWN;
        else if (entry->kind == TRACED_RECEIVE && entry->flags & TRACED_MATCHED)
            exchange->number = entry->link ? exchanges[entry->link - 1].number : NOT_KNOWN;
        else if (entry->kind != TRACED_COLLECTIVE) {
            exchange->number = take_number(&channels, entry,
                                           entry->state & ENTRY_IN_DOUBT || follows_loss ||
                                               posted->fate == CALL_ABANDONED);
            if (exchange->number != NOT_KNOWN)
                drop_contested(&channels, all, order, i);
        }
    }
    free(channels.slots);
}
