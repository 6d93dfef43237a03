/* Polls, such as MPI_Test and MPI_Iprobe. Each is counted, but in a tight loop few are timed; see
 * state.h. Each wrapper gets its own copy of the untimed path, which reads no clock. */
#ifndef MPI_POLLS_POLLS_H
#define MPI_POLLS_POLLS_H

#include "mpi/polls/state.h"
#include "mpi/visit.h"

#include <string.h>

/* On each part of a condition, so that the untimed path takes no branch. */
#define RARELY(condition) __builtin_expect(!!(condition), 0)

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
 * thrown out of the call just as in a timed one. `arg` is the wrapper's own array. */
HOT void poll_open_untimed(struct thread *thread, struct poller *poller, const word *arg)
{
    struct journal_node *node = poller->node;
    struct journal_call_site *site = poller->site;
    int64_t began = poller->batch;
    poller->untimed++;
    node->calls++;
    node->ticks -= began;
    site->calls++;
    site->ticks -= began;
    thread->current = thread->shared->current = poller->offset;
    __asm__(".cfi_personality 0x1b, visit_unwound");
    thread_call_frame = (uintptr_t)arg;
}

HOT void poll_close_untimed(struct thread *thread, const struct poller *poller)
{
    int64_t began = poller->batch;
    poller->site->ticks += began;
    poller->node->ticks += began;
    thread->current = thread->shared->current = poller->parent;
}

HOT bool poll_batch_is_over(const struct thread *thread, const struct polls *polls,
                            const struct poller *poller)
{
    return RARELY(poller->batch != thread->looks.stretch_began) ||
           RARELY(polls->tick != *polls->kernel_tick);
}

/* A request that completes loses its handle. Returns false if there are too many. */
HOT bool poll_keep_handles(struct polls *polls, const struct mpi_call *call, const word *arg)
{
    if (!call->requests)
        return true;
    unsigned count = call->count ? (unsigned)arg[call->count] : 1;
    if (RARELY(count > QUICK_POLL_REQUESTS) || RARELY(!arg[call->requests]))
        return false;
    const char *array = (const char *)arg[call->requests];
    size_t bytes = (size_t)count * abi.handle_size;
    if (count == 1) {
        polls->handles[0] = abi_handle_at((word)array, 0);
    } else if (bytes >= 16 && bytes <= 32) { /* the usual few, with no call */
        memcpy(polls->handles, array, 16);
        memcpy((char *)polls->handles + bytes - 16, array + bytes - 16, 16);
    } else {
        memcpy(polls->handles, array, bytes);
    }
    return true;
}

HOT int mpi_poll(const struct mpi_call *call, word *arg)
{
    /* This copy stays in registers, as nobody else sees it. */
    word own[] = {0, arg[1], arg[2], arg[3], arg[4], arg[5], arg[6]};
    struct thread *thread = thread_of_caller;
    struct polls *polls = thread ? mpi_state(thread)->polls : NULL;
    if (RARELY(!polls) || RARELY(polls->left <= 0))
        return poll_with_care(call, arg);
    struct poller *poller = *poll_shortcut(polls, arg);
    if (RARELY(poller->quick_key != poll_key(call, arg)) ||
        RARELY(poller->parent != thread->current) || poll_batch_is_over(thread, polls, poller) ||
        RARELY(thread_is_stale(thread)) ||
        RARELY(polls->pause != __atomic_load_n(&process.pause, __ATOMIC_RELAXED)) ||
        RARELY(thread_call_frame) || !poll_keep_handles(polls, call, own))
        return poll_with_care(call, arg);

    polls->left--;
    /* Stores are what costs, as MPI's fences wait for them. */
    if (RARELY(thread_call_site != poller->site)) {
        thread_call_site = poller->site;
        thread->shared->envelope = poller->envelope;
    }
    if (call->status && own[call->status] == abi.status_ignore)
        arg[call->status] = own[call->status] = (word)polls->statuses;
    poll_open_untimed(thread, poller, arg);
    int result =
        call->argc <= 3
            ? ((int (*)(word, word, word))mpi_originals[call->index])(own[1], own[2], own[3])
            : visit_invoke(call, own);
    thread_call_frame = 0;
    if (RARELY(result != 0) || RARELY(!poll_is_empty(call, arg)) ||
        poll_batch_is_over(thread, polls, poller))
        return poll_conclude(call, arg, poller, result);
    poll_close_untimed(thread, poller);
    return 0;
}

#endif
