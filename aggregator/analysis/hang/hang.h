/* Which ranks the others wait for, from the call that each is in. docs/live.md has the rules. */
#ifndef ANALYSIS_HANG_HANG_H
#define ANALYSIS_HANG_HANG_H

#include "analysis/gaps.h"

/* A call that has lasted less is taken to be making progress. */
#define LEAST_WAIT_S 2.0
/* No one message is taken to need longer. */
#define LONGEST_TRANSFER_S 60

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
};

enum hang_kind {
    HANG_NONE,
    HANG_SLOW_RANK,
    HANG_POSSIBLE_DEADLOCK,
    HANG_ENDED_RANK,
    HANG_SKIPPED_COLLECTIVE,
    HANG_MISMATCHED_COLLECTIVE,
    HANG_DEADLOCK,
};

extern const char *const hang_labels[];

struct hang {
    enum hang_kind kind;
    char *text;
    struct rank_set waiting, awaited;
};

static inline bool hang_is_stuck(const struct hang *hang)
{
    return hang->kind > HANG_POSSIBLE_DEADLOCK;
}

/* `threads` are those of one rank. The result points into `tree`. Sets `*inside` to the row of its
 * place, or NOT_KNOWN. */
struct waiter waiter_of(const struct rank_row *rank, const struct thread_row *threads, size_t count,
                        const struct table *tree, int64_t *inside);

/* Whether any call in it leaves a message on its way, or moves two at once. */
bool tree_has_requests(const struct table *tree);

/* `waiters` are by rank, and may lack some of the launch's `ranks`. It sorts `communicators`. */
void hang_find(const struct waiter *waiters, size_t count, int64_t ranks,
               struct table *communicators, struct hang *hang);

/* For a step that did not run to its end. Any other, and a filtered one, has HANG_NONE. */
void hang_of_step(const struct profile *step, struct hang *hang);

void hang_destroy(struct hang *hang);

#endif
