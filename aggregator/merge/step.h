/* Merges one step from its rank and node files, with as many processes as there are means for. */
#ifndef MERGE_STEP_H
#define MERGE_STEP_H

#include "merge/share.h"

/* Of the leader's own files. The other processes have as many. */
struct merge_progress {
    const struct rank_files *files;
    size_t done, total;
    double elapsed_s;
    size_t done_before; /* at the last call */
};

struct merge_means {
    /* The processes of a launcher, where all but the leader are in step_merge_serve. */
    const struct crew *crew;
    /* Without that: how many to use, or with `as_needed`, the most. 0 means 1. */
    int processes;
    bool as_needed;
    /* Is called after each file, or bundle of files. Where there is no `crew`, it may return false
     * to give up. */
    bool (*watch)(const struct merge_progress *progress, void *context);
    /* Is asked between a job's steps, and may end the work on it with an error. */
    int (*check_time)(void *context, struct error *error);
    void *context;
};

/* How many processes to use, with no launcher, for work of so many parts. It is worth `worthwhile`.
 */
int merge_processes(const struct merge_means *means, size_t parts, size_t worthwhile);

/* What the leader of a launcher's crew sends first. */
enum order {
    ORDER_MERGE,
    ORDER_COPY,
};

/* It points into itself, so it must not be moved. */
struct step_merge {
    struct crew forked;
    struct share share;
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
