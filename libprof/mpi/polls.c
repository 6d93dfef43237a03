#include "mpi/polls.h"

#include "mpi/completion.h"
#include "mpi/poll_run.h"

static bool is_on_requests(const struct mpi_call *call)
{
    return call->requests || call->handle;
}

static void announce(struct thread *thread, const struct mpi_call *call, const word *arg)
{
    if (call->comm)
        route_announce(thread, &call->receive, arg[call->comm], arg);
    else
        visit_without_envelope(thread);
}

/* For a poll that is not on requests. */
static void number_finding(struct thread *thread, const struct mpi_call *call, const word *arg,
                           int result)
{
    if (call->comm && result == 0 && !poll_is_empty(call, arg)) {
        struct completing_call probe = poll_finding(thread);
        exchange_probed(thread, call, arg, &probe);
    } else if (call->takes_message && result != 0) {
        exchange_unseen(call, arg);
    }
}

int poll_with_care(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return call->takes_message ? mpi_undecoded(call, arg) : mpi_timed(call, arg);
    poll_arrives(thread);
    int result;
    if (is_on_requests(call)) {
        result = completion_poll(thread, call, arg);
    } else {
        announce(thread, call, arg);
        struct status own;
        if (call->status)
            abi_demand_status(&arg[call->status], &own);
        if (call->comm && mpi_concurrent)
            exchanges_note_prober(thread, call);
        result = poll_run(thread, call, arg, false);
        number_finding(thread, call, arg, result);
    }
    poll_departs(thread);
    return result;
}

int poll_conclude(const struct mpi_call *call, word *arg, struct poller *poller, int result)
{
    struct thread *thread = thread_of_caller;
    if (!thread) /* forked inside the call */
        return result;
    struct polls *polls = mpi_state(thread)->polls;
    bool is_empty =
        result == 0 &&
        (poll_is_empty(call, arg) ||
         (is_on_requests(call) && completion_has_no_request(call, arg, polls->handles)));
    poll_end_untimed(thread, poller, is_empty);
    if (!is_on_requests(call)) {
        announce(thread, call, arg);
        number_finding(thread, call, arg, result);
    } else if (!is_empty) {
        completion_settle_late(thread, call, arg, polls->handles, result);
    }
    if (call->status && arg[call->status] == (word)polls->statuses)
        memset(polls->statuses, 0,
               (call->count ? (unsigned)arg[call->count] : 1) * sizeof(struct status));
    return result;
}
