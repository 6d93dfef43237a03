#include "sources/waits/exact/chains/meetings.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    PARTNERS = 26,
    COMMUNICATORS = 8,
    WAYS = 4,
    LEAST_SETS = 1 << 12,
};

struct meeting {
    uint64_t with;
    int64_t time_ns; /* 0 in one that is not in use */
};

/* The latest come first. */
struct memory {
    struct meeting partners[PARTNERS], communicators[COMMUNICATORS];
};

struct instance {
    uint64_t key;
    int64_t ideal_ns;
};

struct meetings {
    struct memory *ranks;
    struct instance *instances; /* in sets of WAYS, with the newest first */
    size_t sets;
};

struct meetings *meetings_create(size_t ranks)
{
    struct meetings *meetings = xcalloc(1, sizeof *meetings);
    meetings->ranks = xcalloc(ranks, sizeof *meetings->ranks);
    meetings->sets = LEAST_SETS + 4 * ranks;
    meetings->instances = xcalloc(meetings->sets * WAYS, sizeof *meetings->instances);
    return meetings;
}

void meetings_destroy(struct meetings *meetings)
{
    free(meetings->ranks);
    free(meetings->instances);
    free(meetings);
}

/* Returns `count` if there is none. */
static size_t place_of(const struct meeting *list, size_t count, uint64_t with)
{
    for (size_t i = 0; i < count && list[i].time_ns; i++)
        if (list[i].with == with)
            return i;
    return count;
}

static void remember(struct meeting *list, size_t count, uint64_t with, int64_t time_ns)
{
    size_t at = place_of(list, count, with);
    if (at < count && list[at].time_ns > time_ns)
        return;
    memmove(list + 1, list, (at < count ? at : count - 1) * sizeof *list);
    list[0] = (struct meeting){with, time_ns};
}

void meetings_note_wait(struct meetings *meetings, int64_t one, int64_t other, int64_t time_ns)
{
    remember(meetings->ranks[one].partners, PARTNERS, (uint64_t)other, time_ns);
    remember(meetings->ranks[other].partners, PARTNERS, (uint64_t)one, time_ns);
}

void meetings_note_collective(struct meetings *meetings, int64_t rank, uint64_t communicator,
                              int64_t time_ns)
{
    remember(meetings->ranks[rank].communicators, COMMUNICATORS, communicator, time_ns);
}

int64_t meetings_last(const struct meetings *meetings, int64_t rank, int64_t other)
{
    const struct memory *own = &meetings->ranks[rank], *others = &meetings->ranks[other];
    size_t at = place_of(own->partners, PARTNERS, (uint64_t)other);
    int64_t time_ns = at < PARTNERS ? own->partners[at].time_ns : 0;
    for (const struct meeting *meeting = own->communicators;
         meeting < own->communicators + COMMUNICATORS && meeting->time_ns > time_ns; meeting++)
        if (place_of(others->communicators, COMMUNICATORS, meeting->with) < COMMUNICATORS)
            time_ns = meeting->time_ns;
    return time_ns;
}

int64_t meetings_enter(struct meetings *meetings, uint64_t communicator, int64_t number,
                       int64_t ideal_ns)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t key = (communicator * odd + (uint64_t)number) * odd;
    struct instance *set = &meetings->instances[(key >> 32) % meetings->sets * WAYS];
    for (struct instance *instance = set; instance < set + WAYS; instance++)
        if (instance->key == key)
            return instance->ideal_ns =
                       ideal_ns > instance->ideal_ns ? ideal_ns : instance->ideal_ns;
    memmove(set + 1, set, (WAYS - 1) * sizeof *set);
    set[0] = (struct instance){key, ideal_ns};
    return ideal_ns;
}
