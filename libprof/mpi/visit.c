#include "mpi/visit.h"

#include "mpi/waits/exchanges.h"
#include "mpi/waits/traced.h"

#include <unwind.h>

bool mpi_concurrent;

/* A nested call lies below MPI's own frames, and wrappers' frames differ by less than those. */
enum {
    LEAST_NESTING_BYTES = 128
};

/* Closes the call that an exception or a longjmp left open. */
static void close_abandoned_call(struct thread *thread)
{
    thread_call_frame = 0;
    const struct journal_node *node = thread_node(thread, thread->current);
    if (node->kind != NODE_ROOT && node->kind != NODE_REGION)
        tree_leave(thread);
    call_site_abandon(thread);
    exchanges_stop();
}

_Unwind_Reason_Code visit_unwound(int version, _Unwind_Action actions);

/* A personality routine. Unlike a cleanup attribute, it needs nothing from libgcc. */
__attribute__((used)) _Unwind_Reason_Code visit_unwound(int version, _Unwind_Action actions)
{
    (void)version;
    if ((actions & _UA_CLEANUP_PHASE) && thread_call_frame && thread_of_caller)
        close_abandoned_call(thread_of_caller);
    return _URC_CONTINUE_UNWIND;
}

struct thread *visit_thread(const word *arg)
{
    if (thread_call_frame && (uintptr_t)arg + LEAST_NESTING_BYTES < thread_call_frame)
        return NULL;
    struct thread *thread = thread_self();
    if (thread && thread_call_frame)
        close_abandoned_call(thread);
    return thread;
}

struct visit visit_run(struct thread *thread, const struct mpi_call *call, const word *arg)
{
    return visit_run_as(thread, call, arg, NODE_MPI);
}

int mpi_timed(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_thread(arg);
    if (!thread)
        return visit_invoke(call, arg);
    visit_without_envelope(thread);
    return visit_run(thread, call, arg).result;
}

int mpi_undecoded(const struct mpi_call *call, word *arg)
{
    if (abi.family && (call->class & FAMILY_BITS) == FAMILY_MESSAGES) {
        exchange_unseen(call, arg);
        traced_unseen(call, arg);
    } else if (abi.family && (call->comm || call->window)) {
        exchange_collective_unseen(abi_handle(arg[call->comm ? call->comm : call->window]));
    }
    return mpi_timed(call, arg);
}

int mpi_query(const struct mpi_call *call, word *arg)
{
    if (!visit_thread(arg))
        return visit_invoke(call, arg);
    __asm__(".cfi_personality 0x1b, visit_unwound");
    thread_call_frame = (uintptr_t)arg;
    int result = visit_invoke(call, arg);
    thread_call_frame = 0;
    return result;
}

void book_shared(struct journal_traffic *traffic, uint64_t sent, uint64_t received)
{
    if (sent)
        thread_call_site->sent += sent;
    if (!mpi_concurrent) {
        book_traffic(traffic, sent, received);
        return;
    }
    if (sent)
        __atomic_fetch_add(&traffic->sent, sent, __ATOMIC_RELAXED);
    if (received)
        __atomic_fetch_add(&traffic->received, received, __ATOMIC_RELAXED);
    __atomic_fetch_add(&traffic->sizes[size_bucket(sent ? sent : received)], 1, __ATOMIC_RELAXED);
}

void unbook(struct journal_traffic *traffic, uint64_t sent, uint64_t received)
{
    __atomic_fetch_sub(&traffic->sent, sent, __ATOMIC_RELAXED);
    __atomic_fetch_sub(&traffic->received, received, __ATOMIC_RELAXED);
    __atomic_fetch_sub(&traffic->sizes[size_bucket(sent ? sent : received)], 1, __ATOMIC_RELAXED);
}
