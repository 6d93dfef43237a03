/* What went wrong in a step: missing ranks, warnings and endings, with like ranks grouped. */
#ifndef ANALYSIS_GAPS_H
#define ANALYSIS_GAPS_H

#include "model/profile.h"
#include "util/files.h"

struct rank_set {
    int64_t *ranks; /* ascending */
    size_t count;
};

/* Ranks that ended the same way in the same place. */
struct ending {
    struct rank_set ranks;
    const char *how;
    const char *node; /* that all of them ran on, or NULL */
    int64_t inside;   /* a row of the tree, or NOT_KNOWN */
    double inside_s;  /* the longest that any of them had been there */
};

struct gaps {
    bool complete;
    struct rank_set missing;
    struct names warnings;
    struct ending *endings; /* all but exit 0 with nothing open; those alike in `how` together */
    size_t ending_count;
};

void gaps_find(const struct profile *step, struct gaps *gaps);
void gaps_destroy(struct gaps *gaps);

/* Ranks must come in ascending order; one that comes again is ignored. */
void rank_set_add(struct rank_set *set, int64_t rank);

/* Returns "rank 2" or "ranks 0-1,3", cut short if there are many runs. */
char *rank_set_text(const struct rank_set *set);

#endif
