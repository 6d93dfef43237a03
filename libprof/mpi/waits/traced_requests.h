/* Follows traced exchanges from the calls that post them to those that complete them. */
#ifndef MPI_WAITS_TRACED_REQUESTS_H
#define MPI_WAITS_TRACED_REQUESTS_H

#include "mpi/waits/traced_entries.h"

/* The visit has returned a request for `entry`, which may be NULL. `twin` is the send of an
 * MPI_Isendrecv, or NULL. */
void pending_add(struct traced_visit *visit, word handle, word comm, struct message_entry *entry,
                 struct message_entry *twin);

/* Remembers what a persistent request posts each time that it is started. */
void pending_add_persistent(word handle, word comm, const struct collective_entry *exchange);

/* Each runs a call that is given requests, and returns its result. */
int pending_start(struct traced_visit *visit);
int pending_complete(struct traced_visit *visit);
int pending_cancel(struct traced_visit *visit);
int pending_free(struct traced_visit *visit);

/* Any of the persistent requests may have been started. */
void pending_start_unseen(void);

/* For the child of a fork. */
void pending_forget_all(void);

#endif
