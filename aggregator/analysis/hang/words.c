#include "analysis/hang/words.h"

#include "journal/call_classes.h"
#include "journal/layout.h"
#include "util/alloc.h"
#include "util/units.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_WAITS_TOLD = 4
};

static struct figure time_of(const struct waiter *waiter)
{
    return figure_seconds((double)waiter->inside_ms / 1e3);
}

static void put_ranks(FILE *out, const struct rank_set *set, const char *of_one,
                      const char *of_many)
{
    char *ranks = rank_set_text(set);
    fprintf(out, "%s%s", ranks, set->count == 1 ? of_one : of_many);
    free(ranks);
}

static void put_collective(FILE *out, const struct wait *wait)
{
    int64_t number = wait->own->collectives, last = number % 10;
    const char *ending = number / 10 % 10 == 1 || last > 3 || last < 1 ? "th"
                         : last == 1                                   ? "st"
                         : last == 2                                   ? "nd"
                                                                       : "rd";
    fprintf(out, "the %" PRId64 "%s collective on ", number, ending);
    if (communicator_is_predefined(wait->own))
        fputs(wait->own->name, out);
    else
        fprintf(out, "a communicator of %" PRId64 " from %s", wait->own->size, wait->own->name);
}

static void put_call(FILE *out, const struct waiter *waiter)
{
    fputs(waiter->call, out);
    if (waiter->tag >= 0)
        fprintf(out, " (tag %" PRId64 ")", waiter->tag);
}

static void put_whereabouts(FILE *out, const struct waits *s, const struct waiter *cause,
                            bool is_alone)
{
    if (is_alone)
        fputs(" It", out);
    else
        fprintf(out, " Rank %" PRId64, cause->rank);
    const struct wait *wait = wait_of(s, cause);
    if (cause->presence == RANK_ENDED) {
        fprintf(out, " has ended: %s.", cause->ended);
    } else if (cause->presence == RANK_UNSEEN) {
        fputs(" was last seen some time before, so its node may have been lost.", out);
    } else if (waiter_is_in_file(cause)) {
        fprintf(out, " has been in %s on %s for %s.", cause->place, cause->file,
                time_of(cause).text);
    } else if (wait->kind == WAITS_NOT) {
        fputs(*cause->call ? " is making other MPI calls" : " is outside MPI", out);
        if (!*cause->call && *cause->place)
            fprintf(out, ", in \"%s\" for %s", cause->place, time_of(cause).text);
        fputs(", so it may only be slow.", out);
    } else {
        fprintf(out, " has been in %s for %s", cause->call, time_of(cause).text);
        if (wait->kind == WAITS_FOR_PEER)
            fprintf(out, ", waiting for rank %" PRId64, wait->awaited->rank);
        fputs(", so none of them can go on.", out);
    }
}

static bool is_like(const struct waits *s, const struct waiter *a, const struct waiter *b)
{
    return a && a->presence == b->presence && waiter_is_in_file(a) == waiter_is_in_file(b) &&
           (wait_of(s, a)->kind == WAITS_NOT) == (wait_of(s, b)->kind == WAITS_NOT);
}

static void find_awaited(const struct waits *s, const struct wait *wait, struct rank_set *awaited)
{
    bool *is_awaited = xcalloc(s->count, sizeof *is_awaited);
    is_awaited[wait->awaited - s->waiters] = true;
    for (size_t i = 0; i < wait->laggards; i++) {
        const struct waiter *laggard = waiter_of_rank(s, wait->members[i].rank);
        if (is_like(s, laggard, wait->awaited))
            is_awaited[laggard - s->waiters] = true;
    }
    for (size_t i = 0; i < s->count; i++)
        if (is_awaited[i] || (wait->kind == WAITS_TO_FINALIZE &&
                              call_meaning(s->waiters[i].call).class != CALL_FINALIZE &&
                              is_like(s, &s->waiters[i], wait->awaited)))
            rank_set_add(awaited, s->waiters[i].rank);
    free(is_awaited);
}

char *tell_of_cause(const struct waits *s, const struct waiter *waiter, size_t held,
                    struct rank_set *awaited)
{
    const struct wait *wait = wait_of(s, waiter);
    struct rank_set direct = {0};
    for (size_t i = 0; i < s->count; i++)
        if (waits_are_joint(&s->waits[i], wait) ||
            (s->waits[i].kind == wait->kind && !wait->own && s->waits[i].awaited == wait->awaited))
            rank_set_add(&direct, s->waiters[i].rank);
    find_awaited(s, wait, awaited);

    struct buffer text;
    FILE *out = buffer_open(&text);
    if (wait->own) {
        put_ranks(out, awaited, " has not entered ", " have not entered ");
        put_collective(out, wait);
        fputs(", where ", out);
    }
    put_ranks(out, &direct, " has waited in ", " have waited in ");
    put_call(out, waiter);
    fprintf(out, " for %s", time_of(waiter).text);
    if (!wait->own) {
        fputs(wait->kind == WAITS_FOR_ANY ? ", probably for " : ", for ", out);
        put_ranks(out, awaited, "", "");
    }
    fputc('.', out);
    put_whereabouts(out, s, wait->awaited, awaited->count == 1);
    size_t told = direct.count + (waiter_is_blocked(wait->awaited) ? awaited->count : 0);
    if (held > told)
        fprintf(out, " %s more wait%s too.", figure_count((int64_t)(held - told)).text,
                held - told == 1 ? "s" : "");
    free(direct.ranks);
    return buffer_close(&text);
}

char *tell_of_cycle(const struct waits *s, const struct waiter *first, bool is_certain, size_t held,
                    struct rank_set *awaited)
{
    struct buffer text;
    FILE *out = buffer_open(&text);
    bool *is_in_cycle = xcalloc(s->count, sizeof *is_in_cycle);
    size_t length = 0;
    fputs(is_certain ? "deadlock: " : "perhaps a deadlock: ", out);
    for (const struct waiter *at = first; !is_in_cycle[at - s->waiters];
         at = wait_of(s, at)->awaited) {
        const struct wait *wait = wait_of(s, at);
        is_in_cycle[at - s->waiters] = true;
        if (length++ >= MOST_WAITS_TOLD)
            continue;
        fprintf(out, "%srank %" PRId64 " waits in ", length > 1 ? "; " : "", at->rank);
        put_call(out, at);
        if (at->peer == JOURNAL_ANY)
            fputs(" for any rank", out);
        else
            fprintf(out, " for rank %" PRId64 "%s", wait->awaited->rank,
                    wait->kind == WAITS_FOR_ANY ? " or others" : "");
    }
    if (length > MOST_WAITS_TOLD)
        fprintf(out, "; and so on round %s ranks", figure_count((int64_t)length).text);
    fprintf(out, ". That has lasted %s.", time_of(first).text);
    if (!is_certain)
        fprintf(out, " Until %d s, it may be only a long message.", LONGEST_TRANSFER_S);
    else if (held > length)
        fprintf(out, " %s more cannot go on.", figure_count((int64_t)(held - length)).text);
    for (size_t i = 0; i < s->count; i++)
        if (is_in_cycle[i])
            rank_set_add(awaited, s->waiters[i].rank);
    free(is_in_cycle);
    return buffer_close(&text);
}

char *tell_of_mismatch(const struct waits *s, const struct waiter *waiter,
                       const struct waiter *other, struct rank_set *awaited)
{
    const struct waiter *sides[] = {waiter, other};
    struct rank_set ranks[2] = {{0}};
    for (size_t i = 0; i < s->count; i++)
        for (int side = 0; side < 2; side++)
            if (waits_are_joint(&s->waits[i], wait_of(s, waiter)) &&
                calls_are_same(s->waiters[i].call, sides[side]->call))
                rank_set_add(&ranks[side], s->waiters[i].rank);
    int fewer = ranks[1].count <= ranks[0].count;
    struct buffer text;
    FILE *out = buffer_open(&text);
    put_collective(out, wait_of(s, waiter));
    for (int turn = 0; turn < 2; turn++) {
        fprintf(out, "%s %s on ", turn ? ", but" : " is", sides[fewer ^ turn]->call);
        put_ranks(out, &ranks[fewer ^ turn], "", "");
    }
    fprintf(out, ". They have waited for %s.", time_of(waiter).text);
    *awaited = ranks[fewer];
    free(ranks[!fewer].ranks);
    return buffer_close(&text);
}
