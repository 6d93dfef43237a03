/* Merges one step from its rank and node files, with as many processes as there are means for. */
#ifndef MERGE_STEP_H
#define MERGE_STEP_H

#include "merge/conference.h"
#include "merge/share.h"

/* It points into itself, so it must not be moved. */
struct step_merge {
    struct crew forked;
    struct share share;
    struct held_conference conference;
    bool gave_up;
};

/* Reads the files. Then step_merge_result has the step, but for the shared tables and the digest.
 * Call step_merge_end whatever it returns. */
int step_merge_begin(struct step_merge *merge, const struct rank_files *files,
                     const struct merge_means *means, bool may_write, struct error *error);

static inline struct profile *step_merge_result(struct step_merge *merge)
{
    return &merge->share.partial.step;
}

/* Completes a step that is small enough to be held in memory; returns false for any other. */
bool step_merge_hold(struct step_merge *merge);

/* Completes the step in a file that it keeps open. That is written under a hidden name beside
 * `path`, and then renamed to it, or without `keep` removed. After a failure, another path can be
 * tried. */
int step_merge_write(struct step_merge *merge, const char *path, bool keep, struct error *error);

void step_merge_end(struct step_merge *merge);

/* Takes part in each merge and copy of a launcher's crew, until its leader calls
 * step_merge_release. */
void step_merge_serve(const struct crew *crew);
void step_merge_release(const struct crew *crew);

#endif
