/* What went wrong in a step: missing ranks, warnings and endings, with like ranks grouped. */
#ifndef ANALYSIS_GAPS_H
#define ANALYSIS_GAPS_H

#include "model/gaps.h"
#include "model/profile.h"
#include "model/rank_set.h"
#include "util/files.h"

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
    struct table warnings;  /* sentence_row */
    struct ending *endings; /* all but exit 0 with nothing open; those alike in `how` together */
    size_t ending_count;
};

void gaps_find(const struct profile *step, struct gaps *gaps);
void gaps_destroy(struct gaps *gaps);

/* Adds a warning that is found in a step, and not stored. */
void gaps_add(struct gaps *gaps, const struct gap *gap, const char *detail);

#endif
