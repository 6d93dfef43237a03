/* The sources' own mergers of one step, as one. Each call is that of `struct merger`. */
#ifndef MERGE_MERGERS_H
#define MERGE_MERGERS_H

#include "model/merging.h"

struct mergers {
    size_t count;
    struct {
        const struct merger *calls;
        void *state;
    } each[MOST_SOURCES];
};

/* Destroying leaves them empty, so it may be repeated. */
void mergers_create(struct mergers *mergers, struct profile *step);
void mergers_destroy(struct mergers *mergers);

void mergers_add(const struct mergers *mergers, struct profile *more);
void mergers_finish(const struct mergers *mergers);
void mergers_repoint(const struct mergers *mergers, const struct profile *from,
                     struct profile *rows);

#endif
