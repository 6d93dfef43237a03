/* What the rules of the findings go by, and the words that they are written with. */
#ifndef ANALYSIS_SURVEY_H
#define ANALYSIS_SURVEY_H

#include "analysis/analysis.h"
#include "analysis/losses.h"
#include "analysis/rule.h"
#include "analysis/usage.h"
#include "journal/environment.h"
#include "util/alloc.h"
#include "util/units.h"

/* A step that is shorter, or a stake that is smaller, may be all noise. */
#define LEAST_JUDGED_S 1.0
#define LEAST_STAKE_S 0.25

enum {
    TINY_BYTES = 256 /* messages of fewer are tiny */
};

/* Figures for a sentence. */
#define TIME(seconds) (figure_seconds(seconds).text)
#define SIZE(bytes) (figure_bytes(bytes).text)
#define COUNT(count) (figure_count((int64_t)(count)).text)
#define PERCENT(share) (figure_percent(share).text)

/* A family of MPI calls. Each time is the sum of the calls' own, over ranks. */
struct call_totals {
    double min_s, mean_s, max_s;
    double wait_s, transfer_s; /* parts of `mean_s`; both 0 where they were not measured */
    int64_t calls, bytes, messages, tiny_messages;
    const struct merged_row *top;          /* the row of `calls` with most time, or NULL */
    const struct merged_row *top_transfer; /* likewise, with most transfer */
};

/* Why even the busiest rank waits for others, in seconds of the run; beside the losses' `moving_s`.
 * All are 0 where waiting was not measured. */
struct waiting {
    double for_work_s;
    double in_turn_share; /* of that: the ranks work one after another */
    double for_mpi_io_s;
    double for_transfers_s; /* the other rank was in one, so a faster network would end it */
    double untraced_s;
};

struct survey {
    const struct profile *step;
    const struct digest_row *digest;
    const struct rank_analysis *ranks;
    const struct node_usages *nodes;
    double run_s;      /* the elapsed time, less suspension */
    double recorded_s; /* that, less pauses */

    /* What is known. */
    bool lacks_ranks; /* some are missing or were not instrumented */
    bool is_filtered; /* some MPI calls count as work */
    bool is_stuck;    /* it ended after long in one MPI call */
    bool pauses_differ;
    bool uses_devices;    /* so its CPUs may be meant to wait */
    bool has_split;       /* every worker's was measured */
    bool ran_launcher;    /* so its cores may have been at work for another step */
    bool is_interactive;  /* it waits for its user, and so loses nothing */
    double crowding;      /* the most ranks to a CPU on any node, if above 1; else 1 */
    double starved_share; /* of the time that the workers wanted a CPU, they had none */
    struct call_totals collectives, point_to_point, file_io;
    struct roles roles;
    struct losses losses;
    struct waiting waiting;

    /* What no earlier rule has put down to a cause. Rules that hold take from these. */
    double unbooked_s;  /* of `run_s` */
    double mpi_left_s;  /* of the time that even the busiest rank spent in MPI */
    double waiting_s;   /* the mean time in MPI that is put down to other ranks' being late */
    double cpu_delay_s; /* the part of that in which they wait for their turn on a CPU */
    double booked_s[AT_RISK];
    bool is_pinned; /* which spoils all the ranks' times */

    struct names texts;
};

void survey_create(struct survey *survey, const struct profile *step,
                   const struct rank_analysis *ranks, const struct node_usages *nodes);
void survey_destroy(struct survey *survey);

/* Returns the totals that an MPI call counts in, or NULL. */
struct call_totals *survey_family(struct survey *survey, const char *call);

/* Whether the ranks' compute times can be compared. */
bool survey_knows_compute(const struct survey *survey);

/* What `slow_imports` has booked, of the recorded time less the wait for a CPU. */
double survey_imports_share(const struct survey *survey);

/* Whether the run had a FEATURE_, which advice must then not ask for. */
bool survey_had(const struct survey *survey, unsigned feature);

/* Whether some rank has an OpenMP runtime at work, and so heeds its variables. */
bool survey_uses_openmp(const struct survey *survey);

/* As rank_work_s has it; NaN for a rank that is no worker. */
double survey_compute_s(const struct survey *survey, const struct rank_row *rank);

/* The time of all ranks together. */
double loss_sum_s(const struct survey *survey, enum loss_kind kind);

/* Each returns text that lasts as long as the survey. */
const char *say(struct survey *survey, const char *format, ...) PRINTF_LIKE(2, 3);
const char *say_name(struct survey *survey, const char *name); /* printable, and cut short */
const char *say_ranks(struct survey *survey, const struct rank_set *set);
const char *say_region(struct survey *survey, int64_t row); /* as "main > solve", in quotes */

/* As ", without rank 0, which only serves the others"; "" if there is no server. */
const char *say_servers(struct survey *survey);

/* A sentence to end the evidence with, after a space, if the ranks lack CPUs; else "". */
const char *say_crowding(struct survey *survey);

#endif
