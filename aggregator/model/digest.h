/* A step's digest: all that a text report says about its ranks, in tables whose size does not grow
 * with them. It is a cache. merge/digest.h computes it, and files keep it so that a report on
 * many ranks need not read their rows. Sources add tables of their own, of class TABLE_OF_DIGEST.
 */
#ifndef MODEL_DIGEST_H
#define MODEL_DIGEST_H

#include "model/rows.h"

enum {
    /* Raise it with any change to the rows of any of them, or to the analysis that fills them. A
     * file's digest of another revision is passed over, and computed again. */
    DIGEST_REVISION = 13,
    MOST_DIGEST_GAPS = 20, /* endings, and likewise warnings */
    MOST_FINDINGS = 5,
};

/* The POP efficiencies, over the time between MPI_Init and MPI_Finalize. Every figure is NaN, and
 * the rank NOT_KNOWN, where MPI time was not measured. */
struct efficiency {
    double window_s; /* the longest of any rank */
    double mean_compute_s, max_compute_s;
    double load_balance;  /* mean compute / max compute */
    double communication; /* max compute / window */
    double parallel;      /* their product */
    double mpi_share;     /* of all ranks' windows */
    int64_t slowest_rank; /* the one that computes longest, which the others wait for */
    const char *slowest_node;
    /* The factors of `communication`, by the time that the window would take if transfers took
     * none. NaN unless waiting was measured. */
    double serialisation; /* max compute / that time */
    double transfer;      /* that time / window */
};

/* The time split over the ranks that are not missing. The parts' sums add up to that of `life`, and
 * so do their means. A part that no rank measured is NaN throughout. */
struct split_stats {
    struct spread parts[SPLIT_PARTS];
    struct spread life;
    int64_t measured_ranks; /* those whose time on a CPU is known */
    double
        launched_s; /* the mean time blocked on an srun or mpirun, whose work is another step's */
};

struct digest_row {
    int64_t ranks; /* those that are not missing */
    int64_t nodes, complete, uses_mpi, measured_mpi;
    int64_t files_left_out, unsaved_traces;
    const char *mpi_library;  /* "" if there is none */
    int64_t checkpoint_ranks; /* whose own files may yet come */
    double start_unix_s;
    double elapsed_s; /* of the rank that ran longest */
    double paused_s;  /* the most of any rank */
    struct efficiency efficiency;
    struct split_stats split;
    double init_s, init_pmix_s, init_rest_s; /* means over ranks */
    double cpu_s;
    int64_t read_bytes, written_bytes;
    int64_t peak_memory_bytes, peak_memory_rank; /* of the rank with most */
    int64_t endings, warnings;                   /* how many there are in all */
    /* For a site's accounts. */
    const char *executable; /* without its folder */
    int64_t cores;          /* those allocated; where that is not known, one for each rank */
    int64_t healthy;        /* there is no finding, and enough was measured to say so */
    const char *verdict;    /* the all-clear, or why there is none */
};

/* Ranks that ended the same way in the same place. Those alike in `how` lie together. */
struct ending_row {
    const char *how;
    const char *ranks;  /* as "ranks 0-1,3" */
    const char *node;   /* that all of them ran on, where that is worth saying; else "" */
    int64_t inside;     /* a row of the tree, or NOT_KNOWN */
    double inside_s;    /* the longest that any of them had been there */
    int64_t is_failure; /* anything but an orderly exit with 0 */
};

/* A warning as it is shown, for all the ranks that have it. */
struct sentence_row {
    const char *text, *code;
};

/* Something to fix. They are in the order of falling stakes. */
struct finding_row {
    const char *rule; /* its name, for scripts */
    const char *title, *evidence, *next_step;
    double stake_s; /* how much of the step's elapsed time it costs, or puts at risk */
    double share;   /* of that time */
    /* Whether the stake is only at risk. The others were lost, and add up to no more than that
     * time. */
    int64_t is_risk;
};

struct digest {
    struct table overview; /* one digest_row, or none until it is computed */
    struct table endings, warnings, findings;
};

extern const struct schema digest_schema, ending_schema, sentence_schema, finding_schema;

#endif
