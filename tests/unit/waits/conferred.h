/* Holds a real conference of forked processes over simulated ranks. */
#ifndef WAITS_CONFERRED_H
#define WAITS_CONFERRED_H

#include "merge/conference.h"
#include "sources/waits/exact/agreement.h"
#include "sources/waits/exact/exact.h"
#include "sources/waits/exact/matching.h"
#include "unit.h"
#include "waits/simulated.h"

struct conferred {
    char *folder;
    struct rank_files files;
    struct merge_means means;
    struct crew crew;
    struct held_conference held;
};

/* Writes the ranks, and returns in each process. Assert only after conferred_end. */
static inline struct conference *conferred_begin(struct conferred *conferred,
                                                 struct simulation *sim, int processes)
{
    *conferred = (struct conferred){xstrdup(scratch_folder())};
    char *step_folder = sim_write(sim, conferred->folder);
    assert_int_equal(rank_files_find(&conferred->files, step_folder, &(struct error){{0}}), 0);
    free(step_folder);
    crew_fork(&conferred->crew, processes);
    conference_init(&conferred->held, &conferred->crew, &conferred->files, &conferred->means, true);
    conferred->held.conference.may_have_traces = true;
    return &conferred->held.conference;
}

/* Returns in the leader alone. */
static inline void conferred_end(struct conferred *conferred)
{
    bool all_are_there = agree_on_sums(&conferred->crew, NULL, 0);
    crew_disband(&conferred->crew);
    conference_destroy(&conferred->held);
    folder_remove(conferred->files.step_folder);
    folder_remove(conferred->folder);
    assert_true(all_are_there);
    assert_false(is_folder(conferred->folder));
    rank_files_destroy(&conferred->files);
    free(conferred->folder);
}

#endif
