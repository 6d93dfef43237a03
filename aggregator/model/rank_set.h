/* Some of a step's ranks. */
#ifndef MODEL_RANK_SET_H
#define MODEL_RANK_SET_H

#include <stddef.h>
#include <stdint.h>

struct rank_set {
    int64_t *ranks; /* ascending */
    size_t count;
};

/* Ranks must come in ascending order; one that comes again is ignored. */
void rank_set_add(struct rank_set *set, int64_t rank);

/* Returns "rank 2" or "ranks 0-1,3", cut short if there are many runs. */
char *rank_set_text(const struct rank_set *set);

#endif
