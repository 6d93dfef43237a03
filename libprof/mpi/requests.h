/* Requests that are followed to their end: receives, which learn their size on completion,
 * persistent requests, which move data when started, and any other that may wait for a partner. */
#ifndef MPI_REQUESTS_H
#define MPI_REQUESTS_H

#include "core/map.h"
#include "journal/layout.h"
#include "mpi/call.h"
#include "mpi/waits/exchanges.h"

#include <stddef.h>

enum request_kind {
    REQUEST_SEND, /* these two are followed for their exchanges, and have no envelope */
    REQUEST_COLLECTIVE,
    REQUEST_RECEIVE,
    REQUEST_FILE,
    REQUEST_PERSISTENT_RECEIVE,
    REQUEST_PERSISTENT_SEND,
    REQUEST_PARTITIONED_RECEIVE,
    REQUEST_PERSISTENT_COLLECTIVE,
};

struct request {
    uint64_t serial; /* tells it from a later one with the same handle; 0 for none */
    struct journal_traffic *traffic; /* the posting call's, while the outcome is open */
    union {
        uint64_t sent;
        uint64_t shown; /* what a receive that `is_shown` has booked */
    };
    uint64_t received; /* as posted, where the kind needs it */
    union {
        struct journal_communicator *communicator; /* of a persistent collective */
        struct journal_peer *peer;                 /* of a send that `is_cancelling` */
    };
    struct journal_envelope envelope;
    uint8_t kind;
    bool is_shown; /* MPI_Request_get_status has told what arrived */
    bool is_cancelling;
    struct exchange exchange;
};

extern struct map known_requests;

static inline bool requests_exist(void)
{
    return __atomic_load_n(&known_requests.count, __ATOMIC_RELAXED) != 0;
}

/* Remembers the request that a call has just stored at `handle_address`. */
void requests_add(word handle_address, const struct request *request);

/* The same in two steps, which spare the copy where no other thread can be in MPI. The first
 * returns a request of zeros to be filled in: `spare`, or else its place in the map. */
struct request *requests_reserve(word handle_address, struct request *spare);

static inline void requests_commit(word handle_address, const struct request *request,
                                   const struct request *spare)
{
    if (__builtin_expect(request == spare, 0))
        requests_add(handle_address, spare);
}

/* A split collective read has no request; a file has one at a time, so the file stands for it.
 * Taking it returns false if there is none. */
void requests_add_split(word file, const struct request *request);
bool requests_take_split(word file, struct request *copy);

/* Copies what is known of `count` handles. A copy is needed because MPI may give a completed
 * request's handle to another thread before this one has dealt with it. */
void requests_copy(word handles, size_t count, struct request *copies, word *copied_handles);

/* Likewise for one, if no other thread can be in MPI. */
static inline void requests_copy_unlocked(word handle, struct request *copy)
{
    const struct request *request = map_find(&known_requests, handle);
    if (request)
        *copy = *request;
    else
        copy->serial = 0;
}

/* Copies a persistent request and, if it is a receive, makes its bytes due to `traffic`.
 * Returns false if the handle is not known. */
bool requests_start(word handle, struct journal_traffic *traffic, struct request *copy);

/* Replaces the exchange of the request with that serial. */
void requests_set_exchange(word handle, uint64_t serial, const struct exchange *exchange);

/* MPI_Request_get_status has shown that the request with that serial received `bytes`. */
void requests_show(word handle, uint64_t serial, uint64_t bytes);

static inline void requests_finish_unlocked(word handle, uint64_t serial, bool freed)
{
    struct request *request = map_find(&known_requests, handle);
    if (!request || request->serial != serial)
        return;
    if (freed) {
        map_remove(&known_requests, request);
    } else {
        request->traffic = NULL;
        request->is_shown = request->is_cancelling = false;
        request->exchange.state = EXCHANGE_IDLE;
        request->exchange.is_cancelling = false;
    }
}

void requests_finish_among_threads(word handle, uint64_t serial, bool freed);

/* The request with that serial has completed; if `freed`, its handle is gone as well. */
static inline __attribute__((always_inline)) void requests_finish(word handle, uint64_t serial,
                                                                  bool freed)
{
    if (mpi_concurrent)
        requests_finish_among_threads(handle, serial, freed);
    else
        requests_finish_unlocked(handle, serial, freed);
}

#endif
