/* Each waiting rank points at one that it waits for, and at one that is not waiting if it can. So a
 * cycle is found only where nobody is left who could end it. */
#include "analysis/hang/survey.h"

#include "journal/layout.h"
#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

const char *const hang_labels[] = {"",           "slow_rank",          "possible_deadlock",
                                   "ended_rank", "skipped_collective", "mismatched_collective",
                                   "deadlock"};

struct finder {
    struct hang_survey s;
    const struct table *communicators;
    bool lacks_ranks;
    size_t free_count;
    const struct waiter *first_free, *first_ended, *first_blocked[2];
    const struct waiter *not_finalizing; /* the best one to wait for */
};

static bool is_blocked(const struct waiter *waiter)
{
    return waiter->presence == RANK_RUNNING && *waiter->call &&
           (double)waiter->inside_ms >= LEAST_WAIT_S * 1e3;
}

static bool is_free(const struct waiter *waiter)
{
    return waiter->presence != RANK_ENDED && !is_blocked(waiter);
}

const struct waiter *survey_waiter(const struct hang_survey *s, int64_t rank)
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

static bool has_word(const char *call, const char *const *words, size_t count)
{
    while (count && !strstr(call, words[count - 1]))
        count--;
    return count;
}

static bool has_several_peers(const char *call)
{
    static const char *const words[] = {"Waitall", "Waitany", "Waitsome", "Sendrecv"};
    return has_word(call, words, LENGTH_OF(words));
}

static bool is_one_sided(const char *call)
{
    static const char *const words[] = {"lock",     "flush",     "_Put",         "_Get",
                                        "_Rput",    "_Rget",     "ccumulate",    "_Fetch",
                                        "_Compare", "Win_start", "Win_complete", "Win_wait"};
    return has_word(call, words, LENGTH_OF(words)) && !strstr(call, "_block");
}

/* A long message between two ranks that are both there for it. */
static bool is_being_served(const struct waiter *a, const struct waiter *b)
{
    return is_blocked(b) && a->communicator == b->communicator &&
           (b->peer == a->rank || b->peer == JOURNAL_ANY) && b->tag != JOURNAL_NONE &&
           (a->tag == b->tag || a->tag == JOURNAL_ANY || b->tag == JOURNAL_ANY) &&
           !strcasestr(a->call, "send") != !strcasestr(b->call, "send") &&
           !strstr(a->call, "Wait") && !strstr(b->call, "Wait");
}

static struct wait wait_for_any(const struct finder *f, const struct waiter *waiter)
{
    const struct waiter *peer = survey_waiter(&f->s, waiter->peer);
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
    if (waiter->peer == JOURNAL_ANY || has_several_peers(waiter->call))
        return wait_for_any(f, waiter);
    const struct waiter *peer = survey_waiter(&f->s, waiter->peer);
    return peer && !is_being_served(waiter, peer) ? (struct wait){WAITS_FOR_PEER, peer}
                                                  : (struct wait){WAITS_UNTOLD};
}

static bool is_better_to_await(const struct waiter *waiter, const struct waiter *than)
{
    return waiter && (!than || (waiter->presence == RANK_ENDED && than->presence != RANK_ENDED) ||
                      (is_free(waiter) && is_blocked(than)));
}

/* The rows of those that have entered the same collective lie together, and share the answer. */
static void find_collective_waits(struct finder *f)
{
    struct wait joint = {0};
    FOR_EACH_ROW (const struct communicator_row, own, f->communicators) {
        const struct waiter *waiter = survey_waiter(&f->s, own->rank);
        if (!waiter || waiter->communicator != own->id ||
            wait_of(&f->s, waiter)->kind != WAITS_IN_COLLECTIVE)
            continue;
        if (!joint.own || joint.own->id != own->id || joint.own->collectives != own->collectives) {
            const struct communicator_row *members = first_not_before(
                f->communicators,
                (struct communicator_row){INT64_MIN, own->id, .collectives = INT64_MIN});
            joint = (struct wait){WAITS_IN_COLLECTIVE, NULL, own, members};
            for (; members[joint.laggards].collectives < own->collectives; joint.laggards++) {
                const struct waiter *laggard = survey_waiter(&f->s, members[joint.laggards].rank);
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
        if (is_blocked(at)) {
            f->first_blocked[1] = f->first_blocked[0];
            f->first_blocked[0] = at;
        } else {
            *(is_free(at) ? &f->first_free : &f->first_ended) = at;
        }
    }
    for (const struct waiter *at = f->s.waiters; at < END_OF(f->s.waiters, f->s.count); at++)
        if (at->presence != RANK_ENDED && strcmp(at->call, "MPI_Finalize") != 0 &&
            is_better_to_await(at, f->not_finalizing))
            f->not_finalizing = at;
}

/* A rank that waits for nobody known may yet send what they wait for. */
static void doubt_waits_for_any(struct finder *f)
{
    bool may_go_on = false;
    for (size_t i = 0; i < f->s.count; i++)
        may_go_on |= is_blocked(&f->s.waiters[i]) &&
                     (!f->s.waits[i].awaited || f->s.waiters[i].has_other_threads);
    for (struct wait *wait = f->s.waits; may_go_on && wait < END_OF(f->s.waits, f->s.count); wait++)
        if (wait->kind == WAITS_FOR_ANY && wait->awaited && !is_free(wait->awaited))
            *wait = (struct wait){WAITS_UNTOLD};
}

static void find_waits(struct finder *f)
{
    take_stock(f);
    for (size_t i = 0; i < f->s.count; i++) {
        const struct waiter *waiter = &f->s.waiters[i];
        bool has_communicator = waiter->communicator != NOT_KNOWN && !is_one_sided(waiter->call);
        f->s.waits[i] = !is_blocked(waiter) ? (struct wait){WAITS_NOT}
                        : strcmp(waiter->call, "MPI_Finalize") == 0
                            ? (struct wait){WAITS_TO_FINALIZE, f->not_finalizing}
                        : !has_communicator           ? (struct wait){WAITS_UNTOLD}
                        : waiter->tag == JOURNAL_NONE ? (struct wait){WAITS_IN_COLLECTIVE}
                                                      : wait_for_peer(f, waiter);
    }
    find_collective_waits(f);
    doubt_waits_for_any(f);
}

bool waits_are_joint(const struct wait *a, const struct wait *b)
{
    return a->kind == b->kind && (a->kind == WAITS_TO_FINALIZE || (a->own && a->own == b->own));
}

/* Where following the waits from a rank ends: with one that waits for a cause, or in a cycle. */
struct outcome {
    const struct waiter *last;
    enum hang_kind kind;
    bool is_known, is_on_path;
};

static struct outcome judge_cycle(const struct hang_survey *s, const struct waiter *first)
{
    struct outcome outcome = {first, HANG_DEADLOCK, true};
    bool may_be_transfer = false;
    for (const struct waiter *at = first; at;) {
        const struct wait *wait = wait_of(s, at);
        may_be_transfer |= (wait->kind == WAITS_FOR_PEER || wait->kind == WAITS_FOR_ANY) &&
                           wait->awaited->may_have_requests &&
                           at->inside_ms < (int64_t)LONGEST_TRANSFER_S * 1000;
        if (at->has_other_threads)
            return (struct outcome){.is_known = true};
        /* One that is in MPI_Finalize, or in a later collective, has gone past it. */
        if (wait->kind == WAITS_IN_COLLECTIVE &&
            (outcome.kind == HANG_DEADLOCK || at < outcome.last))
            outcome = (struct outcome){at, HANG_SKIPPED_COLLECTIVE, true};
        else if (outcome.kind == HANG_DEADLOCK && at < outcome.last)
            outcome.last = at;
        at = wait->awaited == first ? NULL : wait->awaited;
    }
    outcome.kind = may_be_transfer ? HANG_POSSIBLE_DEADLOCK : outcome.kind;
    return outcome;
}

static void follow(const struct hang_survey *s, struct outcome *outcomes,
                   const struct waiter *first)
{
    struct outcome end = {.is_known = true};
    for (const struct waiter *at = first, *next;; at = next) {
        struct outcome *own = &outcomes[at - s->waiters];
        next = wait_of(s, at)->awaited;
        if (own->is_known || own->is_on_path) {
            end = own->is_known ? *own : judge_cycle(s, at);
            break;
        }
        own->is_on_path = true;
        if (next && !is_blocked(next))
            end = (struct outcome){
                at, next->presence == RANK_ENDED ? HANG_ENDED_RANK : HANG_SLOW_RANK, true};
        if (!next || !is_blocked(next))
            break;
    }
    for (const struct waiter *at = first; at && outcomes[at - s->waiters].is_on_path;
         at = wait_of(s, at)->awaited)
        outcomes[at - s->waiters] = end;
}

/* Returns a rank that has entered the same collective as `waiter` with another call, or NULL. */
static const struct waiter *find_mismatch(const struct hang_survey *s, const struct waiter **waiter)
{
    const struct waiter *previous = NULL;
    for (const struct waiter *at = s->waiters; at < END_OF(s->waiters, s->count); at++) {
        const struct wait *wait = wait_of(s, at);
        if (!wait->own || strstr(at->call, "Wait") || at->has_other_threads)
            continue;
        previous = survey_waiter(s, wait->own->rank);
        size_t length =
            strlen(previous->call) < strlen(at->call) ? strlen(previous->call) : strlen(at->call);
        const char *rest = strlen(at->call) > length ? at->call + length : previous->call + length;
        if (!strstr(previous->call, "Wait") && (strncmp(previous->call, at->call, length) != 0 ||
                                                (*rest && strcmp(rest, "_c") != 0))) {
            *waiter = previous;
            return at;
        }
    }
    return NULL;
}

static void judge(const struct hang_survey *s, struct hang *hang)
{
    struct outcome *outcomes = xcalloc(s->count, sizeof *outcomes), worst = {0};
    for (size_t i = 0; i < s->count; i++) {
        if (s->waits[i].kind != WAITS_NOT)
            follow(s, outcomes, &s->waiters[i]);
        worst = outcomes[i].kind > worst.kind ? outcomes[i] : worst;
    }
    const struct waiter *waiter, *other = find_mismatch(s, &waiter);
    hang->kind = other ? HANG_MISMATCHED_COLLECTIVE : worst.kind;
    for (size_t i = 0; hang->kind && i < s->count; i++)
        if (other ? waits_are_joint(&s->waits[i], wait_of(s, other))
                  : outcomes[i].kind == worst.kind)
            rank_set_add(&hang->waiting, s->waiters[i].rank);
    if (other)
        hang_tell_of_mismatch(s, waiter, other, hang);
    else if (hang->kind == HANG_DEADLOCK || hang->kind == HANG_POSSIBLE_DEADLOCK)
        hang_tell_of_cycle(s, worst.last, hang);
    else if (hang->kind)
        hang_tell_of_cause(s, worst.last, hang);
    free(outcomes);
}

static bool knows_other_worlds(const struct table *communicators)
{
    static const char *const words[] = {"spawn", "parent", "connect", "accept", "join"};
    FOR_EACH_ROW (const struct communicator_row, row, communicators)
        if (has_word(row->name, words, LENGTH_OF(words)))
            return true;
    return false;
}

void hang_find(const struct waiter *waiters, size_t count, int64_t ranks,
               struct table *communicators, struct hang *hang)
{
    *hang = (struct hang){0};
    table_sort(communicators, compare_members);
    struct finder f = {{waiters, count, xcalloc(count, sizeof *f.s.waits)},
                       communicators,
                       (int64_t)count < ranks || knows_other_worlds(communicators)};
    find_waits(&f);
    judge(&f.s, hang);
    free(f.s.waits);
}

void hang_destroy(struct hang *hang)
{
    free(hang->text);
    free(hang->waiting.ranks);
    free(hang->awaited.ranks);
}
