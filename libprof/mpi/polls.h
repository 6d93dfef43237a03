/* Polls, such as MPI_Test and MPI_Iprobe. Each is counted, but in a tight loop few are timed; see
 * poll_state.h. Each wrapper gets its own copy of the untimed path, which reads no clock. */
#ifndef MPI_POLLS_H
#define MPI_POLLS_H

#include "mpi/poll_state.h"
#include "mpi/visit.h"

#include <string.h>

/* Any poll that the inline path cannot take. */
mpi_handler poll_with_care;

/* Follows an untimed poll that found something, failed or took long. Returns `result`. */
int poll_conclude(const struct mpi_call *call, word *arg, struct poller *poller, int result);

HOT word poll_key(const struct mpi_call *call, const word *arg)
{
    return caller_of(arg).pc ^ (word)call->index << 48;
}

HOT struct poller **poll_shortcut(struct polls *polls, const word *arg)
{
    return &polls->shortcuts[caller_of(arg).pc / 8 % POLLER_SHORTCUTS];
}

/* Of one that has not failed. */
HOT bool poll_is_empty(const struct mpi_call *call, const word *arg)
{
    return !*(const int *)arg[call->flag ? call->flag : call->outcount];
}

/* The node is open meanwhile, as since the batch began. So the thread can be killed, sampled or
 * thrown out of the call just as in a timed one. */
HOT int poll_untimed(struct thread *thread, struct poller *poller, const struct mpi_call *call,
                     const word *arg)
{
    struct journal_node *node = poller->node;
    poller->untimed++;
    node->calls++;
    node->ticks -= poller->batch;
    thread_call_site = poller->site;
    poller->site->calls++;
    poller->site->ticks -= poller->batch;
    thread->current = thread->shared->current = poller->offset;
    __asm__(".cfi_personality 0x1b, visit_unwound");
    thread_call_frame = (uintptr_t)arg;
    int result = visit_invoke(call, arg);
    thread_call_frame = 0;
    return result;
}

HOT void poll_close_untimed(struct thread *thread, const struct poller *poller)
{
    poller->site->ticks += poller->batch;
    poller->node->ticks += poller->batch;
    thread->current = thread->shared->current = poller->parent;
}

HOT bool poll_batch_goes_on(const struct thread *thread, const struct polls *polls,
                            const struct poller *poller)
{
    return poller->batch == thread->looks.stretch_began && polls->tick == *polls->kernel_tick;
}

/* A request that completes loses its handle. Returns false if there are too many. */
HOT bool poll_keep_handles(struct polls *polls, const struct mpi_call *call, const word *arg)
{
    if (!call->requests)
        return true;
    unsigned count = call->count ? (unsigned)arg[call->count] : 1;
    if (count > QUICK_POLL_REQUESTS || !arg[call->requests])
        return false;
    if (call->count)
        memcpy(polls->handles, (const void *)arg[call->requests], (size_t)count * abi.handle_size);
    else
        polls->handles[0] = abi_handle_at(arg[call->requests], 0);
    return true;
}

HOT int mpi_poll(const struct mpi_call *call, word *arg)
{
    struct thread *thread = thread_of_caller;
    struct polls *polls = thread ? mpi_state(thread)->polls : NULL;
    if (__builtin_expect(!polls || polls->left <= 0, 0))
        return poll_with_care(call, arg);
    struct poller *poller = *poll_shortcut(polls, arg);
    if (__builtin_expect(
            poller->quick_key != poll_key(call, arg) || poller->parent != thread->current ||
                !poll_batch_goes_on(thread, polls, poller) || thread_is_stale(thread) ||
                polls->pause != __atomic_load_n(&process.pause, __ATOMIC_RELAXED) ||
                thread_call_frame || !poll_keep_handles(polls, call, arg),
            0))
        return poll_with_care(call, arg);

    polls->left--;
    thread->shared->envelope = poller->envelope;
    if (call->status && arg[call->status] == abi.status_ignore)
        arg[call->status] = (word)polls->statuses;
    int result = poll_untimed(thread, poller, call, arg);
    if (__builtin_expect(result != 0 || !poll_is_empty(call, arg) ||
                             !poll_batch_goes_on(thread, polls, poller),
                         0))
        return poll_conclude(call, arg, poller, result);
    poll_close_untimed(thread, poller);
    return 0;
}

#endif
