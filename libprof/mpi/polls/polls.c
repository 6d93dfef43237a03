#include "mpi/polls/polls.h"

#include "mpi/completion.h"
#include "mpi/polls/run.h"
#include "mpi/waits/traced.h"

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

/* The calling thread can record. */
static inline int run_poll(const struct mpi_call *call, word *arg)
{
    struct thread *thread = thread_of_caller;
    if (is_on_requests(call))
        return completion_poll(thread, call, arg);
    announce(thread, call, arg);
    struct status own;
    if (call->status)
        abi_demand_status(&arg[call->status], &own);
    if (call->comm && mpi_concurrent)
        exchanges_note_prober(thread, call);
    int result = poll_run(thread, call, arg, false);
    number_finding(thread, call, arg, result);
    return result;
}

/* Tracing lies within the poll, or its cost would pass for the program's work between polls. */
int poll_with_care(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return call->takes_message ? mpi_undecoded(call, arg) : mpi_timed(call, arg);
    poll_arrives(thread);
    int result = traced_wants(call, arg) ? traced_call(call, arg, run_poll) : run_poll(call, arg);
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
