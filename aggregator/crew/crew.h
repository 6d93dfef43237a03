/* The processes that merge a step together: MPI's, children of this one, or this one alone. They
 * form a tree under process 0, the leader. */
#ifndef CREW_CREW_H
#define CREW_CREW_H

#include "crew/pack.h"
#include "store/shares.h"

struct crew {
    int member, size;
    int fan; /* the most children that a process has */
    /* Each moves all of the bytes, or returns false if the other process is gone. */
    bool (*send)(const struct crew *crew, int to, const void *data, size_t size);
    bool (*receive)(const struct crew *crew, int from, void *data, size_t size);
    parallel_access *parallel; /* NULL without parallel HDF5 */
    struct forked *forked;     /* crew_fork's own */
};

/* Returns in this process as the leader, and in up to `size` - 1 children; in fewer, if no more can
 * be started. */
void crew_fork(struct crew *crew, int size);

/* For a forked crew. The leader stops its children and waits for them; in a child, it exits. */
void crew_disband(struct crew *crew);

/* Gives each member the leader's bytes. */
bool crew_broadcast(const struct crew *crew, struct bytes *bytes);

/* A member absorbs what each of its children has packed, and then packs all for its parent. */
struct reduction {
    void (*absorb)(const char *data, void *context);
    void (*pack)(struct bytes *bytes, void *context);
    void *context;
};

bool crew_reduce(const struct crew *crew, const struct reduction *reduction);

#endif
