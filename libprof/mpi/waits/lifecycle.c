/* The start and the end of numbering, for the process and for a communicator. */
#include "mpi/waits/activity.h"
#include "mpi/waits/channels.h"
#include "mpi/waits/offers.h"

void exchanges_start(struct thread *thread, uint32_t node)
{
    struct completing_call init = completing_call_of(thread, node);
    int64_t now = ticks_read(process.clock), pause = paused_ticks();
    bool is_timed = init.node && pause >= 0, is_locked = lock();
    if (sample.head)
        sample.head->finalize_entered = 0;
    else
        sample_start(is_timed ? init.entered + pause : now, is_timed ? init.left + pause : now);
    unlock(is_locked);
    activity_start(thread);
}

void exchanges_end(void)
{
    if (sample.head)
        sample.head->finalize_entered = ticks_read(process.clock);
}

void exchanges_forget(void)
{
    sample_forget();
    channels_forget();
}

void exchanges_stop(void)
{
    bool is_locked = lock();
    if (sample.head)
        sample.head->is_stopped = true;
    sample.is_stopped = true;
    channels_spoil(0);
    unlock(is_locked);
}

void exchanges_release(word handle)
{
    const struct journal_communicator *communicator = communicators_member(handle, -1).communicator;
    if (!communicator) /* as in MPI_Finalize, which a signal handler or a forked child may call */
        return;
    bool is_locked = lock();
    channels_release(communicator->id);
    unlock(is_locked);
}
