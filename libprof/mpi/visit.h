/* One visit to an MPI call: whether to record it, making the real call, and booking its bytes. */
#ifndef MPI_VISIT_H
#define MPI_VISIT_H

#include "core/tree/timeline.h"
#include "core/tree/tree.h"
#include "mpi/datatypes.h"
#include "mpi/sites.h"
#include "mpi/wrappers.h"

/* Calls are made with six words, eight or all; a function ignores those past its own. */
#define WORDS_PASSED(argc) ((argc) <= 6 ? 6 : (argc) <= 8 ? 8 : MPI_MOST_ARGUMENTS)

#define HOT static inline __attribute__((always_inline))

/* The calls that the settings ask for. */
extern struct filter mpi_filter __attribute__((visibility("hidden")));

struct visit {
    int result;
    /* Where the call's bytes go; NULL if it failed or is not counted. */
    struct journal_traffic *traffic;
    /* Where it was booked, or NULL and 0; and when it began and how long it took. */
    struct journal_call_site *site;
    uint32_t node;
    int64_t entered, ticks;
};

HOT int visit_invoke(const struct mpi_call *call, const word *a)
{
    typedef int few(word, word, word, word, word, word);
    typedef int some(word, word, word, word, word, word, word, word);
    typedef int many(word, word, word, word, word, word, word, word, word, word, word, word, word);
    void *function = mpi_originals[call->index];
    if (WORDS_PASSED(call->argc) == 6)
        return ((few *)function)(a[1], a[2], a[3], a[4], a[5], a[6]);
    if (WORDS_PASSED(call->argc) == 8)
        return ((some *)function)(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8]);
    return ((many *)function)(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                              a[12], a[13]);
}

/* Returns the thread if this call is the program's own and can be recorded. */
struct thread *visit_thread(const word *arg);

/* As visit_thread, if the call's arguments can be decoded too. Otherwise use mpi_timed. */
HOT struct thread *visit_decoding_thread(const word *arg)
{
    struct thread *thread = thread_of_caller;
    if (__builtin_expect(!abi.family, 0))
        return NULL;
    return __builtin_expect(thread && !thread_call_frame && !thread_is_stale(thread), 1)
               ? thread
               : visit_thread(arg);
}

/* Makes and times the real call. The thread's envelope has been set. */
HOT struct visit visit_run_as(struct thread *thread, const struct mpi_call *call, const word *arg,
                              enum journal_node_kind kind)
{
    struct visit visit = {0};
    uint32_t caller = thread->current;
    uint32_t offset =
        tree_find_constant(thread, call->name, kind, kind == NODE_MPI ? &mpi_filter : NULL);
    /* Has an exception that passes this frame call visit_unwound, at no cost until one does. */
    __asm__(".cfi_personality 0x1b, visit_unwound");
    thread_call_frame = (uintptr_t)arg;
    datatypes_begin_call();
    struct journal_call_site *site = NULL;
    if (__builtin_expect(offset != 0, 1)) {
        site = visit_site(thread, offset, call, arg);
        tree_enter(thread, offset);
        call_site_enter(site, thread_node(thread, offset));
    }
    visit.result = visit_invoke(call, arg);
    thread_call_frame = 0;
    if (__builtin_expect(!offset || thread->current != offset, 0) &&
        (!offset || !tree_unwind_to(thread, offset))) {
        call_site_abandon(thread);
        return visit;
    }

    struct journal_node *node = thread_node(thread, offset);
    int64_t end = tree_close(node);
    call_site_leave(site, node, end);
    visit = (struct visit){visit.result, NULL, site, offset, node->entered, end - node->entered};
    tree_move_to(thread, caller);
    timeline_add(thread, node->entered, end);
    stretch_ends(thread, offset, NULL, end);
    if (kind == NODE_MPI && visit.result == 0 && !node->uncounted)
        visit.traffic = (struct journal_traffic *)(node + 1);
    return visit;
}

/* The same for any call but those that start and end MPI, and not inlined. */
struct visit visit_run(struct thread *thread, const struct mpi_call *call, const word *arg);

static inline void visit_without_envelope(struct thread *thread)
{
    thread->shared->envelope = (struct journal_envelope){JOURNAL_NONE, JOURNAL_NONE, 0};
}

static inline unsigned size_bucket(uint64_t bytes)
{
    unsigned bucket = bytes ? 64 - (unsigned)__builtin_clzll(bytes) : 0;
    return bucket < JOURNAL_SIZE_BUCKETS ? bucket : JOURNAL_SIZE_BUCKETS - 1;
}

static inline void book_traffic(struct journal_traffic *traffic, uint64_t sent, uint64_t received)
{
    traffic->sent += sent;
    traffic->received += received;
    traffic->sizes[size_bucket(sent ? sent : received)]++;
}

/* Books one message on the latest call, which is complete when it returns. */
static inline void book(struct journal_traffic *traffic, uint64_t sent, uint64_t received)
{
    if (sent)
        thread_call_site->sent += sent;
    book_traffic(traffic, sent, received);
}

/* The same on a call whose requests another thread may be completing. What is sent is the latest
 * call's. */
void book_shared(struct journal_traffic *traffic, uint64_t sent, uint64_t received);

/* Takes a booked message back. */
void unbook(struct journal_traffic *traffic, uint64_t sent, uint64_t received);

#endif
