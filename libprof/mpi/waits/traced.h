/* Under `trace`: records each message and collective, around the handler that books its call. */
#ifndef MPI_WAITS_TRACED_H
#define MPI_WAITS_TRACED_H

#include "core/trace/trace.h"
#include "mpi/abi.h"

/* In a wrapper, all but the first test and the last are settled by the compiler. */
static inline __attribute__((always_inline)) bool traced_wants(const struct mpi_call *call,
                                                               const word *arg)
{
    if (!trace_is_on())
        return false;
    unsigned family = call->class & FAMILY_BITS;
    bool has_peer = family == FAMILY_MESSAGES && (call->comm || call->receive.type);
    bool has_group = family == FAMILY_COLLECTIVE && (call->comm || call->window || call->created);
    if (!has_peer && !has_group && !call->requests && !call->handle)
        return false;
    /* Codes with open boundaries make many such calls. */
    const struct side *side = call->send.peer ? &call->send : &call->receive;
    return !has_peer || !side->peer || call->class == CALL_EXCHANGE ||
           (int)arg[side->peer] != abi.proc_null;
}

/* Runs the handler, and returns its result. */
int traced_call(const struct mpi_call *call, word *arg, mpi_handler *handler);

/* Comes before a call on messages that cannot be recorded, such as one inside another. Later
 * messages on its channels get no numbers. */
void traced_unseen(const struct mpi_call *call, word *arg);

#endif
