/* The processes that merge a step together: MPI's, children of this one, or this one alone. They
 * form a tree under process 0, the leader. */
#ifndef MERGE_TEAM_H
#define MERGE_TEAM_H

#include "merge/pack.h"
#include "store/shares.h"

struct team {
    int member, size;
    int fan; /* the most children that a process has */
    /* Each moves all of the bytes, or returns false if the other process is gone. */
    bool (*send)(const struct team *team, int to, const void *data, size_t size);
    bool (*receive)(const struct team *team, int from, void *data, size_t size);
    parallel_access *parallel; /* NULL without parallel HDF5 */
    struct forked *forked;     /* team_fork's own */
};

/* Returns in this process as the leader, and in up to `size` - 1 children; in fewer, if no more can
 * be started. */
void team_fork(struct team *team, int size);

/* For a forked team. The leader stops its children and waits for them; in a child, it exits. */
void team_disband(struct team *team);

/* Gives each member the leader's bytes. */
bool team_broadcast(const struct team *team, struct bytes *bytes);

/* A member absorbs what each of its children has packed, and then packs all for its parent. */
struct reduction {
    void (*absorb)(const char *data, void *context);
    void (*pack)(struct bytes *bytes, void *context);
    void *context;
};

bool team_reduce(const struct team *team, const struct reduction *reduction);

#endif
