/* Parallel regions and their threads, whichever runtime tells of them. Nothing changes errno.
 *
 * The thread that meets a region enters it in its own tree, and the others work under that node.
 * Only outermost regions keep each thread's busy time. A team of one thread is serial code: it is
 * busy throughout, and a region inside it is outermost too. */
#ifndef OPENMP_TEAM_H
#define OPENMP_TEAM_H

#include "core/thread.h"
#include "openmp/records.h"

/* One for each region and place in a thread's tree. Every worker reads it at every visit, so it is
 * written only where it changes, and then stays in their caches. */
struct team {
    /* For libgomp, which may read the first word of what it is given as the region's data. */
    _Alignas(JOURNAL_ALIGN) void *first_word;
    void (*body)(void *);
    void *data;

    uint32_t anchor; /* the region's node, or if that is left out the one around it */
    uint8_t phase;
    bool has_node, is_outermost;

    uint16_t threads;                       /* at its latest visit */
    struct journal_team_member *own_member; /* thread 0's, for that size and phase */

    struct fork_point *fork_point; /* NULL unless it is sampled */

    const void *code;
    uint32_t parent;
    unsigned generation;
};

/* What the calling thread does for its outermost region. */
struct team_work {
    struct journal_team_member *member; /* NULL if its time is not kept */
    unsigned level;                     /* how many teams of several threads it is in */
};

extern __thread struct team_work team_work __attribute__((visibility("hidden")));

/* On the thread that meets the region; names.h has the arguments. Returns NULL if the region is not
 * recorded at all, and then none of the others is called. */
struct team *team_begin(const void *body, const void *caller);
void team_end(const struct team *team);

/* On each of the team's threads, that one too. Joining makes it busy. Leave only if that returned
 * true. */
bool team_join(struct team *team, unsigned number, unsigned threads);
void team_leave(void);

static inline void member_set_busy(struct journal_team_member *member, bool is_busy, int64_t now)
{
    int64_t ticks = member->busy_ticks + (is_busy ? -now : now);
    member->busy_ticks = is_busy || ticks > 0 ? ticks : 0; /* a core's counter may lag */
}

/* Returns what the thread was before. */
static inline bool team_set_busy(bool is_busy)
{
    struct journal_team_member *member = team_work.member;
    bool was_busy = member && member->busy_ticks < 0;
    if (member && was_busy != is_busy)
        member_set_busy(member, is_busy, process_now());
    return was_busy;
}

#endif
