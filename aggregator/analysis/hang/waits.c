/* Each waiting rank points at one that it waits for, and at one that is not waiting if it can. So a
 * cycle is found only where nobody is left who could end it. */
#include "analysis/hang/waits.h"

#include "journal/call_classes.h"
#include "journal/layout.h"
#include "util/alloc.h"

#include <stdlib.h>

struct finder {
    struct waits s;
    const struct table *communicators;
    bool lacks_ranks;
    size_t free_count;
    const struct waiter *first_free, *first_ended, *first_blocked[2], *first_in_file;
    const struct waiter *not_finalizing; /* the best one to wait for */
};

static bool is_free(const struct waiter *waiter)
{
    return waiter->presence != RANK_ENDED && !waiter_is_blocked(waiter);
}

static bool is_stuck_in_file(const struct waiter *waiter)
{
    return waiter->presence == RANK_RUNNING && waiter_is_in_file(waiter) &&
           (double)waiter->inside_ms >= LEAST_WAIT_S * 1e3;
}

const struct waiter *waiter_of_rank(const struct waits *s, int64_t rank)
{
    return s->count ? bsearch(&rank, s->waiters, s->count, sizeof *s->waiters, compare_integers)
                    : NULL;
}

static int compare_members(const void *first, const void *second)
{
    const struct communicator_row *a = first, *b = second;
    int order = COMPARE(a->id, b->id);
    order = order ? order : COMPARE(a->collectives, b->collectives);
    return order ? order : COMPARE(a->rank, b->rank);
}

static const struct communicator_row *first_not_before(const struct table *members,
                                                       struct communicator_row key)
{
    size_t low = 0, high = members->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_members(table_row(members, middle), &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return (const struct communicator_row *)members->rows + low;
}

static bool has_several_peers(const struct waiter *waiter)
{
    struct call_meaning call = call_meaning(waiter->call);
    return call.takes_many_requests || call.class == CALL_EXCHANGE;
}

static bool passes_message(const struct waiter *from, const struct waiter *to)
{
    enum call_class sends = call_meaning(from->call).class, takes = call_meaning(to->call).class;
    return (sends == CALL_SEND || sends == CALL_BUFFERED_SEND || sends == CALL_EXCHANGE) &&
           (takes == CALL_RECEIVE || takes == CALL_PROBE);
}

/* A long message between two ranks that are both there for it. */
static bool is_being_served(const struct waiter *a, const struct waiter *b)
{
    return waiter_is_blocked(b) && a->communicator == b->communicator &&
           (b->peer == a->rank || b->peer == JOURNAL_ANY) && b->tag != JOURNAL_NONE &&
           (a->tag == b->tag || a->tag == JOURNAL_ANY || b->tag == JOURNAL_ANY) &&
           (passes_message(a, b) || passes_message(b, a));
}

static struct wait wait_for_any(const struct finder *f, const struct waiter *waiter)
{
    const struct waiter *peer = waiter_of_rank(&f->s, waiter->peer);
    if (peer && peer->presence == RANK_ENDED && !f->free_count)
        return (struct wait){WAITS_FOR_ANY, peer};
    if (f->lacks_ranks || 2 * f->free_count > f->s.count)
        return (struct wait){WAITS_UNTOLD};
    const struct waiter *other = f->first_blocked[f->first_blocked[0] == waiter];
    if (!other && !f->first_free && !f->first_ended)
        return (struct wait){WAITS_UNTOLD};
    return (struct wait){WAITS_FOR_ANY, peer && is_free(peer) ? peer
                                        : f->first_free       ? f->first_free
                                        : peer                ? peer
                                        : f->first_ended      ? f->first_ended
                                                              : other};
}

static struct wait wait_for_peer(const struct finder *f, const struct waiter *waiter)
{
    if (waiter->peer == JOURNAL_ANY || has_several_peers(waiter))
        return wait_for_any(f, waiter);
    const struct waiter *peer = waiter_of_rank(&f->s, waiter->peer);
    return peer && !is_being_served(waiter, peer) ? (struct wait){WAITS_FOR_PEER, peer}
                                                  : (struct wait){WAITS_UNTOLD};
}

static bool is_better_to_await(const struct waiter *waiter, const struct waiter *than)
{
    return waiter && (!than || (waiter->presence == RANK_ENDED && than->presence != RANK_ENDED) ||
                      (is_free(waiter) && waiter_is_blocked(than)) ||
                      (is_stuck_in_file(waiter) && is_free(than) && !is_stuck_in_file(than)));
}

/* The rows of those that have entered the same collective lie together, and share the answer. */
static void find_collective_waits(struct finder *f)
{
    struct wait joint = {0};
    FOR_EACH_ROW (const struct communicator_row, own, f->communicators) {
        const struct waiter *waiter = waiter_of_rank(&f->s, own->rank);
        if (!waiter || waiter->communicator != own->id ||
            wait_of(&f->s, waiter)->kind != WAITS_IN_COLLECTIVE)
            continue;
        if (!joint.own || joint.own->id != own->id || joint.own->collectives != own->collectives) {
            const struct communicator_row *members = first_not_before(
                f->communicators,
                (struct communicator_row){INT64_MIN, own->id, .collectives = INT64_MIN});
            joint = (struct wait){WAITS_IN_COLLECTIVE, NULL, own, members};
            for (; members[joint.laggards].collectives < own->collectives; joint.laggards++) {
                const struct waiter *laggard = waiter_of_rank(&f->s, members[joint.laggards].rank);
                joint.awaited =
                    is_better_to_await(laggard, joint.awaited) ? laggard : joint.awaited;
            }
        }
        f->s.waits[waiter - f->s.waiters] = joint;
    }
}

static void take_stock(struct finder *f)
{
    for (const struct waiter *at = f->s.waiters + f->s.count; at-- > f->s.waiters;) {
        f->free_count += is_free(at);
        f->first_in_file = is_stuck_in_file(at) ? at : f->first_in_file;
        if (waiter_is_blocked(at)) {
            f->first_blocked[1] = f->first_blocked[0];
            f->first_blocked[0] = at;
        } else {
            *(is_free(at) ? &f->first_free : &f->first_ended) = at;
        }
    }
    f->first_free = f->first_in_file ? f->first_in_file : f->first_free;
    for (const struct waiter *at = f->s.waiters; at < END_OF(f->s.waiters, f->s.count); at++)
        if (at->presence != RANK_ENDED && call_meaning(at->call).class != CALL_FINALIZE &&
            is_better_to_await(at, f->not_finalizing))
            f->not_finalizing = at;
}

/* A rank that waits for nobody known may yet send what they wait for. */
static void doubt_waits_for_any(struct finder *f)
{
    bool may_go_on = false;
    for (size_t i = 0; i < f->s.count; i++)
        may_go_on |= waiter_is_blocked(&f->s.waiters[i]) &&
                     (!f->s.waits[i].awaited || f->s.waiters[i].has_other_threads);
    for (struct wait *wait = f->s.waits; may_go_on && wait < END_OF(f->s.waits, f->s.count); wait++)
        if (wait->kind == WAITS_FOR_ANY && wait->awaited && !is_free(wait->awaited))
            *wait = (struct wait){WAITS_UNTOLD};
}

/* A spawned process does not make the communicator to its parents, so that has no known origin. */
static bool knows_other_worlds(const struct table *communicators)
{
    FOR_EACH_ROW (const struct communicator_row, row, communicators) {
        enum call_class maker = call_meaning(row->name).class;
        if (maker == CALL_CONNECT || (maker == CALL_UNKNOWN && !communicator_is_predefined(row)))
            return true;
    }
    return false;
}

static struct wait wait_in_call(const struct finder *f, const struct waiter *waiter)
{
    struct call_meaning call = call_meaning(waiter->call);
    if (call.class == CALL_FINALIZE)
        return (struct wait){WAITS_TO_FINALIZE, f->not_finalizing};
    /* In MPI-IO's collective calls, a few ranks make the calls on the file for all. */
    if (call.family == FAMILY_FILE && call.class != CALL_FILE_ACCESS && f->first_in_file)
        return (struct wait){WAITS_FOR_ANY, f->first_in_file};
    if (waiter->communicator == NOT_KNOWN || call.family == FAMILY_ONE_SIDED)
        return (struct wait){WAITS_UNTOLD};
    return waiter->tag == JOURNAL_NONE ? (struct wait){WAITS_IN_COLLECTIVE}
                                       : wait_for_peer(f, waiter);
}

struct waits waits_find(const struct waiter *waiters, size_t count, int64_t ranks,
                        struct table *communicators)
{
    table_sort(communicators, compare_members);
    struct finder f = {{waiters, count, xcalloc(count, sizeof *f.s.waits)},
                       communicators,
                       (int64_t)count < ranks || knows_other_worlds(communicators)};
    take_stock(&f);
    for (size_t i = 0; i < count; i++)
        if (waiter_is_blocked(&waiters[i]))
            f.s.waits[i] = wait_in_call(&f, &waiters[i]);
    find_collective_waits(&f);
    doubt_waits_for_any(&f);
    return f.s;
}

bool waits_are_joint(const struct wait *a, const struct wait *b)
{
    return a->kind == b->kind && (a->kind == WAITS_TO_FINALIZE || (a->own && a->own == b->own));
}
