#include "analysis/hang/waiter.h"

#include "analysis/source.h"
#include "journal/call_classes.h"
#include "journal/layout.h"
#include "util/alloc.h"

#include <math.h>

static const struct tree_key *key_at(const struct table *tree, int64_t row)
{
    return row == NOT_KNOWN ? NULL : table_row(tree, (size_t)row);
}

static const struct tree_key *call_of(const struct table *tree, const struct thread_row *thread)
{
    const struct tree_key *key = key_at(tree, thread->inside);
    while (key && key->kind != KIND_MPI)
        key = key_at(tree, key->parent);
    return key;
}

/* The one that has been in MPI longest; or else the first that uses MPI, or the main one. */
static double standing_of(const struct table *tree, const struct thread_row *thread)
{
    return call_of(tree, thread) ? 4 + thread->inside_s
                                 : 2 * (thread->mpi_s > 0) + (thread->tid == thread->pid);
}

bool tree_has_requests(const struct table *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        const struct tree_key *key = table_row(tree, i);
        struct call_meaning call = call_meaning(key->kind == KIND_MPI ? key->name : "");
        if (call.class == CALL_START || call.class == CALL_EXCHANGE ||
            call.class == CALL_BUFFERED_SEND ||
            (call.family == FAMILY_MESSAGES && call.form == FORM_NONBLOCKING))
            return true;
    }
    return false;
}

struct waiter waiter_of(const struct rank_row *rank, const struct thread_row *threads, size_t count,
                        const struct table *tree, int64_t *inside)
{
    const struct thread_row *chosen = NULL;
    int64_t users = 0;
    for (const struct thread_row *at = threads; at < END_OF(threads, count); at++) {
        if (at->pid != rank->pid)
            continue;
        users += at->mpi_s > 0 || call_of(tree, at);
        if (!chosen || standing_of(tree, at) > standing_of(tree, chosen))
            chosen = at;
    }
    struct waiter waiter = {rank->rank, RANK_RUNNING, rank->ended,  "",        "",
                            0,          JOURNAL_NONE, JOURNAL_NONE, NOT_KNOWN, users > 1};
    *inside = chosen ? chosen->inside : NOT_KNOWN;
    if (*inside == NOT_KNOWN)
        return waiter;
    const struct tree_key *call = call_of(tree, chosen);
    waiter.call = call ? call->name : "";
    waiter.place = call ? call->name : key_at(tree, *inside)->name;
    waiter.inside_ms = llround(fmin(fmax(chosen->inside_s, 0), 1e9) * 1e3);
    waiter.peer = chosen->peer;
    waiter.tag = chosen->tag;
    waiter.communicator = chosen->communicator;
    return waiter;
}

void waiters_ask_sources(const struct profile *profile, struct waiter *waiters, size_t count,
                         struct names *texts)
{
    SOURCES_CALL(analysis, place_waiters, profile, waiters, count, texts);
}

/* Ranks are killed within moments of each other. One that stopped well before the last had ended,
 * as the others saw it, unless it was only waiting then too. */
struct waiter *waiters_of(const struct table *ranks, const struct table *threads,
                          const struct table *tree)
{
    struct waiter *waiters = xcalloc(ranks->count, sizeof *waiters);
    bool has_requests = tree_has_requests(tree);
    double last_s = 0;
    FOR_EACH_ROW (const struct rank_row, rank, ranks)
        last_s = fmax(last_s, rank->end_unix_s);
    const struct thread_row *all = threads->rows;
    for (size_t i = 0, first = 0, past = 0; i < ranks->count; i++) {
        const struct rank_row *rank = table_row(ranks, i);
        for (first = past; first < threads->count && all[first].rank < rank->rank; first++)
            continue;
        for (past = first; past < threads->count && all[past].rank == rank->rank; past++)
            continue;
        struct waiter *waiter = &waiters[i];
        *waiter =
            waiter_of(rank, past > first ? all + first : NULL, past - first, tree, &(int64_t){0});
        waiter->may_have_requests = has_requests;
        bool is_early = rank->end_unix_s < last_s - LEAST_WAIT_S;
        bool was_waiting = waiter_is_blocked(waiter);
        if (rank->was_running > 0 ? is_early : !rank->instrumented)
            waiter->presence = RANK_UNSEEN;
        else if (rank->was_running <= 0 && (rank->complete || (is_early && !was_waiting)))
            waiter->presence = RANK_ENDED;
    }
    return waiters;
}
