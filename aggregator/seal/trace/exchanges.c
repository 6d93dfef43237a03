#include "seal/trace/exchanges.h"

#include "journal/ticks.h"
#include "seal/trace/numbers.h"
#include "store/trace/exchanges.h"

#include <stdlib.h>

enum {
    EXCHANGES_BETWEEN_DEADLINES = 1 << 14,
    FARTHEST_INSERTION = 64,
    ROW_BITS = 32,
};

void exchanges_take(struct making *m)
{
    struct rank_trace *rank = m->rank;
    struct spooled_exchanges *all = entries_read(m), *other = rank->exchanges;
    if (all && (!other || all->exchanges.count > other->exchanges.count)) {
        rank->exchanges = all;
        rank->sealed = m->process->rank;
        all = other;
    }
    entries_destroy(all);
}

/* Exchanges end in nearly the order in which they were posted. */
static void sort_pairs(struct pair *pairs, size_t count)
{
    size_t moves = 0;
    for (size_t i = 1; i < count; i++) {
        struct pair pair = pairs[i];
        size_t at = i;
        for (; at && pair_compare(&pairs[at - 1], &pair) > 0; at--)
            pairs[at] = pairs[at - 1];
        pairs[at] = pair;
        if ((moves += i - at) > FARTHEST_INSERTION * count) {
            qsort(pairs, count, sizeof *pairs, pair_compare);
            return;
        }
    }
}

/* Returns the call that completed it, or that the process ended in; or else NULL. */
static const struct spooled_call *completing_call(const struct spooled_exchanges *all,
                                                  const struct spooled_exchange *exchange)
{
    const struct message_entry *entry = &exchange->entry;
    if (!entry->completed_by)
        return NULL;
    const struct spooled_call *call = spooled_call_at(all, entry->completed_by - 1);
    bool is_sure =
        call->fate == CALL_CUT || (call->fate == CALL_RETURNED && entry->state & ENTRY_ENDED);
    return is_sure &&
                   call->call.begin_ns >= spooled_call_at(all, exchange->posted_by)->call.begin_ns
               ? call
               : NULL;
}

static struct exchange_call with_site_row(const struct rank_trace *rank, struct exchange_call call)
{
    call.site = (int32_t)sealed_site_row(rank->sealed, (uint32_t)call.site);
    return call;
}

static struct exchange exchange_of(const struct rank_trace *rank,
                                   const struct spooled_exchange *spooled)
{
    const struct message_entry *entry = &spooled->entry;
    const struct spooled_call *posted = spooled_call_at(rank->exchanges, spooled->posted_by);
    const struct spooled_call *completed = completing_call(rank->exchanges, spooled);
    bool is_collective = entry->kind == TRACED_COLLECTIVE;
    struct exchange exchange = {
        .kind = entry->kind,
        .class = is_collective ? (uint8_t)entry->tag : 0,
        .flags = entry->flags | (posted->fate == CALL_ABANDONED ? EXCHANGE_FAILED : 0) |
                 (!completed                    ? EXCHANGE_UNFINISHED
                  : completed->fate == CALL_CUT ? EXCHANGE_CUT
                                                : 0),
        .communicator = (int32_t)entry->communicator,
        .peer = entry->peer < 0 ? (int32_t)NOT_KNOWN : entry->peer,
        .tag = entry->tag < 0 || is_collective ? (int32_t)NOT_KNOWN : entry->tag,
        .number = spooled->number,
        .bytes = entry->flags & TRACED_CANCELLED ? 0
                 : entry->bytes > INT64_MAX      ? NOT_KNOWN
                                                 : (int64_t)entry->bytes,
        .received = spooled->received,
        .posted = with_site_row(rank, posted->call),
        .completed = with_site_row(rank, (completed ? completed : posted)->call),
    };
    exchange.spun_from_ns = exchange.polled_from_ns = exchange.completed.begin_ns;
    if (!completed) {
        exchange.completed.end_ns = exchange.completed.begin_ns;
    } else if (completed->polls != NOT_KNOWN) {
        const struct spooled_polls *polls =
            table_row(&rank->exchanges->polls, (size_t)completed->polls);
        exchange.spun_from_ns = polls->spun_from_ns;
        exchange.polled_ns = polls->polled_ns;
        exchange.polled_from_ns = polls->polled_from_ns;
    }
    return exchange;
}

static void number_all(struct spooled_exchanges *all, struct pair *order)
{
    const struct spooled_exchange *exchanges = all->exchanges.rows;
    for (size_t i = 0; i < all->exchanges.count; i++)
        order[i] =
            (struct pair){spooled_call_at(all, exchanges[i].posted_by)->call.begin_ns, (int64_t)i};
    sort_pairs(order, all->exchanges.count);
    exchanges_number(all, order);
}

/* Gives each exchange that is to be stored the time of its completing call; and that call's row,
 * with its own below it. Returns how many there are. */
static size_t order_by_completion(const struct spooled_exchanges *all, struct pair *order)
{
    const struct spooled_exchange *exchanges = all->exchanges.rows;
    size_t count = 0;
    for (size_t i = 0; i < all->exchanges.count; i++) {
        const struct spooled_call *call = spooled_call_at(all, exchanges[i].posted_by);
        const struct spooled_call *completed = completing_call(all, &exchanges[i]);
        if (exchanges[i].entry.state & ENTRY_SKIPPED || call->fate == CALL_UNTIMED ||
            exchanges[i].entry.communicator == UINT32_MAX)
            continue;
        call = completed ? completed : call;
        order[count++] =
            (struct pair){call->call.begin_ns,
                          (int64_t)(call - spooled_call_at(all, 0)) << ROW_BITS | (int64_t)i};
    }
    sort_pairs(order, count);
    return count;
}

static const struct spooled_exchange *exchange_at(const struct spooled_exchanges *all,
                                                  struct pair place)
{
    return table_row(&all->exchanges, (uint32_t)place.second);
}

static void note_unsealed(struct rank_trace *rank, const struct pair *order, size_t count)
{
    struct spooled_exchanges *all = rank->exchanges;
    int64_t *full = &all->tables.extent.full_unix_ns;
    rank->unsealed += (int64_t)count;
    for (size_t i = 0; i < count; i++) {
        int64_t posted =
            order ? spooled_call_at(all, exchange_at(all, order[i])->posted_by)->call.begin_ns : 0;
        *full = *full == NOT_KNOWN || posted < *full ? posted : *full;
    }
}

void exchanges_write(struct rank_trace *rank)
{
    struct spooled_exchanges *all = rank->exchanges;
    if (!all)
        return;
    struct exchange_store *store = exchange_store_create(rank->writer, rank->rank);
    struct pair *order = reallocarray(NULL, all->exchanges.count + 1, sizeof *order);
    if (order) {
        number_all(all, order);
        size_t count = order_by_completion(all, order), written = 0;
        for (; written < count; written++) {
            if (written % EXCHANGES_BETWEEN_DEADLINES == 0 &&
                clock_ns(CLOCK_MONOTONIC) >= rank->deadline_ns)
                break;
            struct exchange exchange = exchange_of(rank, exchange_at(all, order[written]));
            exchange_store_add(store, &exchange);
        }
        note_unsealed(rank, order + written, count - written);
    } else {
        note_unsealed(rank, NULL, all->exchanges.count);
    }
    exchange_store_finish(store, &all->tables);
    free(order);
    entries_destroy(all);
    rank->exchanges = NULL;
}
