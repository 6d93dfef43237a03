/* A step's digest: all that a text report says about its ranks, in tables whose size does not grow
 * with them. It is a cache. merge/digest.h computes it, and files keep it so that a report on
 * many ranks need not read their rows. */
#ifndef MODEL_DIGEST_H
#define MODEL_DIGEST_H

#include "model/table.h"

enum {
    /* Raise it with any change to these rows, or to the analysis that fills them. A file's digest
     * of another revision is passed over, and computed again. */
    DIGEST_REVISION = 9,
    MOST_DIGEST_GAPS = 20, /* endings, and likewise warnings */
    MOST_DIGEST_DEVICES = 16,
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
};

/* The POP model's second level: what becomes of the threads' time while their ranks are outside
 * MPI. Every real is NaN, and the count 0, if no rank had a parallel region. */
struct openmp_efficiency {
    int64_t threads;     /* the most of any rank */
    double serial;       /* the share that is not idle outside parallel regions */
    double load_balance; /* of that, what is not spent waiting for a busier thread */
    double scheduling;   /* of that, what is useful */
    double parallel;     /* their product */
    double hybrid;       /* that times MPI's parallel efficiency, if there is MPI */
    double region_share; /* of the ranks' windows */
};

/* Each is from 0 to 1, or NaN: where no device ran anything, or it would be 0 / 0. Means are over
 * the devices that ran anything and those that Slurm allotted. */
struct gpu_efficiency {
    double load_balance;  /* mean kernel time / max kernel time */
    double communication; /* max kernel time / max busy time */
    double orchestration; /* max busy time / window */
    double parallel;      /* their product */
    double busy_share;    /* mean busy time / window */
    /* Of the ranks' time outside MPI: the share outside GPU calls, and that in blocking ones. */
    double offload, wait_share;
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
    double init_s, init_pmix_s, init_rest_s; /* means over ranks */
    double cpu_s;
    int64_t read_bytes, written_bytes;
    int64_t peak_memory_bytes, peak_memory_rank; /* of the rank with most */
    struct gpu_efficiency gpu_efficiency;
    struct openmp_efficiency openmp;
    /* As in sources/gpu/devices.h. */
    int64_t used_devices, idle_allotted_devices, idle_other_devices;
    int64_t endings, warnings;                       /* how many there are in all */
    int64_t sampled_ranks, sample_hz, counted_ranks; /* the last have hardware counters */
    /* For a site's accounts. */
    const char *executable; /* without its folder */
    int64_t cores;          /* those allocated; where that is not known, one for each rank */
    int64_t healthy;        /* there is no finding, and enough was measured to say so */
    const char *verdict;    /* the all-clear, or why there is none */
};

/* Ranks that ended the same way in the same place. Those alike in `how` lie together. */
struct ending_row {
    const char *how;
    const char *ranks; /* as "ranks 0-1,3" */
    const char *node;  /* that all of them ran on, where that is worth saying; else "" */
    int64_t inside;    /* a row of the tree, or NOT_KNOWN */
    double inside_s;   /* the longest that any of them had been there */
};

struct sentence_row {
    const char *text;
};

/* A device that ran anything. Of too many, the most busy half and then the least busy half. */
struct busy_device_row {
    const char *node, *backend, *model;
    int64_t device;
    const char *ranks; /* as "0-3", or as "12 ranks" if that would be long */
    int64_t operations;
    double kernel_s, busy_s, busy_share;
};

/* Something to fix. They are in the order of falling stakes. */
struct finding_row {
    const char *rule; /* its name, for scripts */
    const char *title, *evidence, *next_step;
    double stake_s; /* how much of the step's elapsed time it costs, or puts at risk */
    double share;   /* of that time */
};

struct digest {
    struct table overview; /* one digest_row, or none until it is computed */
    struct table endings, warnings, devices, findings;
};

extern const struct schema digest_schema, ending_schema, sentence_schema, busy_device_schema,
    finding_schema;

#endif
