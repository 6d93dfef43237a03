/* Sends are booked as they start, and MPI_Cancel may then take one back. For that, a send
 * only leaves a note, which a later one may overwrite. */
#ifndef MPI_SENDS_H
#define MPI_SENDS_H

#include "journal/layout.h"
#include "mpi/call.h"
#include "mpi/waits/exchanges.h"

enum {
    SEND_NOTES = 2048
};

struct send_note {
    word handle;
    struct journal_traffic *traffic; /* NULL if there is nothing to take back */
    struct journal_peer *peer;
    uint64_t bytes;
};

/* NULL under Open MPI, which cancels no send. */
extern struct send_note *send_notes __attribute__((visibility("hidden")));

/* Once MPI has started. */
void sends_start(void);

/* MPICH numbers its requests in blocks, whose number begins at bit 12. */
static inline struct send_note *send_note_for(word handle)
{
    return &send_notes[(handle + (handle >> 12) * 256) % SEND_NOTES];
}

/* For a request that a call has just stored, and that is no booked send. */
void sends_note_other(word handle_address);

/* For a send whose request is not yet complete: the call that completes it may have to wait. */
void sends_follow(struct thread *thread, struct address to, uint64_t bytes, uint32_t node,
                  word handle_address);

#endif
