#include "analysis/hang/hang.h"

#include "analysis/hang/words.h"
#include "journal/call_classes.h"
#include "model/rank_tables.h"
#include "util/alloc.h"

#include <stdlib.h>

const char *const hang_labels[] = {"",           "slow_rank",          "possible_deadlock",
                                   "ended_rank", "skipped_collective", "mismatched_collective",
                                   "deadlock"};

/* Where following the waits from a rank ends: with one that waits for a cause, or in a cycle. */
struct outcome {
    const struct waiter *last;
    enum hang_kind kind;
    bool is_known, is_on_path;
};

static struct outcome judge_cycle(const struct waits *s, const struct waiter *first)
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

static void follow(const struct waits *s, struct outcome *outcomes, const struct waiter *first)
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
        if (next && !waiter_is_blocked(next))
            end = (struct outcome){
                at, next->presence == RANK_ENDED ? HANG_ENDED_RANK : HANG_SLOW_RANK, true};
        if (!next || !waiter_is_blocked(next))
            break;
    }
    for (const struct waiter *at = first; at && outcomes[at - s->waiters].is_on_path;
         at = wait_of(s, at)->awaited)
        outcomes[at - s->waiters] = end;
}

/* A call on a persistent collective's request does not tell which collective that is. */
static bool names_its_collective(const struct waiter *waiter)
{
    return call_meaning(waiter->call).family != FAMILY_MESSAGES;
}

/* Returns a rank that has entered the same collective as `waiter` with another call, or NULL. */
static const struct waiter *find_mismatch(const struct waits *s, const struct waiter **waiter)
{
    for (const struct waiter *at = s->waiters; at < END_OF(s->waiters, s->count); at++) {
        const struct wait *wait = wait_of(s, at);
        if (!wait->own || !names_its_collective(at) || at->has_other_threads)
            continue;
        *waiter = waiter_of_rank(s, wait->own->rank);
        if (names_its_collective(*waiter) && !calls_are_same((*waiter)->call, at->call))
            return at;
    }
    return NULL;
}

static void judge(const struct waits *s, struct hang *hang)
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
    size_t held = hang->waiting.count;
    if (other)
        hang->text = tell_of_mismatch(s, waiter, other, &hang->awaited);
    else if (hang->kind == HANG_DEADLOCK || hang->kind == HANG_POSSIBLE_DEADLOCK)
        hang->text = tell_of_cycle(s, worst.last, hang_is_stuck(hang), held, &hang->awaited);
    else if (hang->kind)
        hang->text = tell_of_cause(s, worst.last, held, &hang->awaited);
    free(outcomes);
}

void hang_find(const struct waiter *waiters, size_t count, int64_t ranks,
               struct table *communicators, struct hang *hang)
{
    *hang = (struct hang){0};
    struct waits waits = waits_find(waiters, count, ranks, communicators);
    judge(&waits, hang);
    free(waits.waits);
}

static void copy_rows(const struct table *rows, void *table)
{
    table_copy(table, rows);
}

static void copy_open_communicators(const struct table *rows, void *table)
{
    FOR_EACH_ROW (const struct communicator_row, row, rows)
        if (!row->freed)
            table_append(table, row);
}

void hang_of_step(const struct profile *step, struct hang *hang)
{
    *hang = (struct hang){0};
    const struct digest_row *digest = step_digest(step);
    if (!digest || digest->complete || !digest->uses_mpi || step->selection.ranks ||
        step->selection.regions)
        return;
    struct table ranks = {&rank_schema}, threads = {&thread_schema},
                 communicators = {&communicator_schema};
    struct error error; /* the tables that show the damage are others */
    if (step_scan(step, &step->ranks, 0, INT64_MAX, copy_rows, &ranks, &error) == 0 &&
        step_scan(step, &step->threads, 0, INT64_MAX, copy_rows, &threads, &error) == 0 &&
        step_scan(step, &step->communicators, 0, INT64_MAX, copy_open_communicators, &communicators,
                  &error) == 0) {
        struct waiter *waiters = waiters_of(&ranks, &threads, &step->tree);
        struct names texts = {0};
        waiters_ask_sources(step, waiters, ranks.count, &texts);
        hang_find(waiters, ranks.count, profile_launch(step)->ranks, &communicators, hang);
        names_destroy(&texts);
        free(waiters);
    }
    table_clear(&communicators);
    table_clear(&threads);
    table_clear(&ranks);
}

void hang_destroy(struct hang *hang)
{
    free(hang->text);
    free(hang->waiting.ranks);
    free(hang->awaited.ranks);
}
