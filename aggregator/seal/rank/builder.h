/* What the files of this folder share while they build a rank. */
#ifndef SEAL_RANK_BUILDER_H
#define SEAL_RANK_BUILDER_H

#include "seal/journal/tables.h"

struct builder {
    /* The process that stands for the rank: see standing_of. */
    struct journal_header main;
    struct process_times main_times;
    struct sealed_rank rank;
    char *program, *command;
    double program_claim; /* see note_program */
    int mpi_processes, main_standing;
    bool has_journal, has_main, main_runs, started_unseen_program, is_traced;
    /* Of the last program that the process which Slurm or mpirun started has been. */
    bool first_left_no_ending;
    int64_t first_peak_kib;
};

static inline bool saw_own_exit(const struct journal_header *header)
{
    return header->end.how == ENDING_EXIT || header->end.how == ENDING_QUICK_EXIT ||
           header->end.how == ENDING_EXCERPT;
}

static inline const struct task_exit *own_exit(const struct builder *b)
{
    return b->rank.input->is_task && !b->rank.input->is_live ? b->rank.input->exit : NULL;
}

static inline void raise_to(int64_t *most, int64_t value)
{
    if (value > *most)
        *most = value;
}

void resources_add_process(struct builder *b, const struct journal_header *header);

/* Fills in what its processes could not tell themselves. */
void resources_finish(struct builder *b);

/* Decides whether the rank ran to its end, and returns how it ended in words. */
char *rank_judge_ending(struct builder *b);

#endif
