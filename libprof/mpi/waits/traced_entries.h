/* Writes the entries of journal/exchange_layout.h for one MPI call. */
#ifndef MPI_WAITS_TRACED_ENTRIES_H
#define MPI_WAITS_TRACED_ENTRIES_H

#include "journal/exchange_layout.h"
#include "mpi/routes.h"
#include "mpi/visit.h"

enum {
    TRACED_POLL_SITES = 8
};

/* The vain polls at one site since its last success. */
struct vain_polls {
    uint32_t place;
    int64_t from, ticks;
};

struct traced_thread {
    struct trace_writer writer;
    uint64_t communicator_id; /* the latest that it used, */
    uint32_t communicator;    /* and its entry */
    int64_t spun_from, polled_until;
    struct vain_polls polls[TRACED_POLL_SITES];
    unsigned next_polls;
    struct poll_entry success; /* for a visit that `follows_polls` */
    void *scratch;
    size_t scratch_size;
};

/* A call in progress. */
struct traced_visit {
    struct thread *thread;
    struct traced_thread *own;
    const struct mpi_call *call;
    word *arg;
    mpi_handler *handler;
    uint32_t node;            /* 0 in a pause, and for a call that is left out */
    struct call_entry *entry; /* NULL until it needs one, and if there is no room */
    /* Once it has returned. */
    uint32_t place;
    int64_t begin, end;
    bool follows_polls; /* it is a poll that has succeeded after vain ones */
};

static inline uint32_t entry_offset(const void *entry)
{
    return entry ? (uint32_t)((const char *)entry - (const char *)trace_header) : 0;
}

static inline struct message_entry *entry_at(uint32_t offset)
{
    return offset ? (struct message_entry *)((char *)trace_header + offset) : NULL;
}

/* These guard the maps that threads share. No entry may be added in between. */
static inline bool traced_lock(void)
{
    return !mpi_concurrent || process_lock();
}

static inline void traced_unlock(void)
{
    if (mpi_concurrent)
        process_unlock();
}

/* Says that the exchanges are incomplete from now on. */
void entries_note_loss(void);

/* Runs the handler, and notes when the call was made. Returns false in the child of a fork. */
bool entries_run(struct traced_visit *visit, int *result);

/* Returns the offset of the call's entry, adding it on first need; or 0. */
uint32_t entries_call(struct traced_visit *visit);

/* Call it after a poll, before the call has an entry. */
void entries_note_poll(struct traced_visit *visit, bool has_succeeded);

/* Returns the offset of the entry of the route's communicator, adding it on first sight; or 0. */
uint32_t entries_communicator(struct traced_visit *visit, const struct route *route,
                              bool is_window);

/* Records the neighbours in a communicator's topology, unless it has done so. */
void entries_neighbours(struct traced_visit *visit, const struct route *route);

/* Records an exchange, of which a message uses only the first part. If the call is not recorded, it
 * is only counted, in an entry that others may share. Returns NULL if there is no room. */
struct message_entry *entries_post(struct traced_visit *visit,
                                   const struct collective_entry *exchange);

/* Takes the source, the tag and the size from the status of a receive or a probe. `comm` is the
 * handle that it was posted on, and `error` what MPI said of it. */
void entry_read_status(struct traced_visit *visit, struct message_entry *entry, word comm,
                       const void *status, int error);

/* For the child of a fork. */
void entries_forget_all(void);

#endif
