/* Where each rank is, from a profile's tables. */
#ifndef ANALYSIS_HANG_WAITER_H
#define ANALYSIS_HANG_WAITER_H

#include "model/profile.h"
#include "util/files.h"

/* A call that has lasted less is taken to be making progress. */
#define LEAST_WAIT_S 2.0

enum presence {
    RANK_RUNNING,
    RANK_ENDED,
    RANK_UNSEEN, /* what is known of it is old */
};

/* Where one rank is. */
struct waiter {
    int64_t rank, presence;
    const char *ended; /* how */
    const char *call;  /* the MPI call that it is in, or "" */
    const char *place; /* the innermost of all that it is in, or "" */
    int64_t inside_ms; /* in that */
    int64_t peer, tag, communicator;
    int64_t has_other_threads; /* which use MPI too, and so may end the wait */
    int64_t may_have_requests; /* so it may be serving another rank while it waits */
    const char *file;          /* that `place` is a call on, in words; else "" or NULL */
};

static inline bool waiter_is_blocked(const struct waiter *waiter)
{
    return waiter->presence == RANK_RUNNING && *waiter->call &&
           (double)waiter->inside_ms >= LEAST_WAIT_S * 1e3;
}

static inline bool waiter_is_in_file(const struct waiter *waiter)
{
    return waiter->file && *waiter->file;
}

/* Has the sources put ranks in the calls that are in no tree, such as those on files. `profile` is
 * their step or their rank. The waiters then point into `texts`. */
void waiters_ask_sources(const struct profile *profile, struct waiter *waiters, size_t count,
                         struct names *texts);

/* `threads` are those of one rank. The result points into `tree`. Sets `*inside` to the row of its
 * place, or NOT_KNOWN. */
struct waiter waiter_of(const struct rank_row *rank, const struct thread_row *threads, size_t count,
                        const struct table *tree, int64_t *inside);

/* Whether any call in it leaves a message on its way, or moves two at once. */
bool tree_has_requests(const struct table *tree);

/* Returns one for each of `ranks`, of a step that did not run to its end. Free it. */
struct waiter *waiters_of(const struct table *ranks, const struct table *threads,
                          const struct table *tree);

#endif
