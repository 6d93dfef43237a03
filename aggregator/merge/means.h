/* What a merge may use: its processes and its time. */
#ifndef MERGE_MEANS_H
#define MERGE_MEANS_H

#include "crew/crew.h"
#include "journal/ticks.h"
#include "merge/rank_files.h"

/* Of the leader's own files. The other processes have as many. */
struct merge_progress {
    const struct rank_files *files;
    size_t done, total;
    double elapsed_s;
    size_t done_before; /* at the last call */
    /* The ranks are being compared, and will all be read again. While no file is read, `total` is
     * 0. */
    bool is_comparing;
};

static inline struct merge_progress merge_progress_of(const struct rank_reader *reader,
                                                      size_t done_before, int64_t start_ns)
{
    return (struct merge_progress){reader->files, reader->done, reader->end - reader->first,
                                   (double)(clock_ns(CLOCK_MONOTONIC) - start_ns) / 1e9,
                                   done_before};
}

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
static inline int merge_processes(const struct merge_means *means, size_t parts, size_t worthwhile)
{
    size_t most = means->as_needed && worthwhile < parts ? worthwhile : parts;
    int processes = (size_t)means->processes < most ? means->processes : (int)most;
    return processes > 1 ? processes : 1;
}

/* What the leader of a launcher's crew sends first. */
enum order {
    ORDER_MERGE,
    ORDER_COPY,
};

#endif
