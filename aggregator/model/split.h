/* The time split: what a rank's leading thread did with each second. docs/time.md says what each
 * part means. */
#ifndef MODEL_SPLIT_H
#define MODEL_SPLIT_H

#include <stdint.h>

/* With each part's key in files and reports. */
#define SPLIT_PART_LIST(PART)                  \
    PART(SPLIT_PROGRAM, "program")             \
    PART(SPLIT_KERNEL, "kernel")               \
    PART(SPLIT_HELPERS, "helpers")             \
    PART(SPLIT_FILE_IO, "file_io")             \
    PART(SPLIT_COMMUNICATION, "communication") \
    PART(SPLIT_GPU_WAIT, "gpu_wait")           \
    PART(SPLIT_CPU_WAIT, "cpu_wait")           \
    PART(SPLIT_BLOCKED, "blocked")             \
    PART(SPLIT_SUSPENDED, "suspended")         \
    PART(SPLIT_UNEXPLAINED, "unexplained")

enum split_part {
#define SPLIT_PART_NAME(part, key) part,
    SPLIT_PART_LIST(SPLIT_PART_NAME)
#undef SPLIT_PART_NAME
    SPLIT_PARTS
};

/* A part that was not measured is NaN, and its time is in SPLIT_UNEXPLAINED, as that of pauses is.
 * The others add up to the rank's elapsed time. */
struct time_split {
    double s[SPLIT_PARTS];
};

/* What tells the causes of some parts apart. Each is NaN or NOT_KNOWN if it was not measured. */
struct split_evidence {
    /* Of the leading thread, outside MPI and file calls. */
    int64_t minor_faults, major_faults;
    int64_t sleeps, preemptions;
    double sleep_call_s; /* the part of SPLIT_BLOCKED that it asked for, as with nanosleep */
    double child_wait_s; /* and the part in which it waited for a child to end */
    double mpi_io_s;     /* the part of SPLIT_FILE_IO that is in the rank's `mpi_s` too */
    /* Of all the rank's threads and processes. */
    int64_t busy_threads;   /* those that wanted a CPU for a good part of the run */
    double all_cpu_wait_s;  /* within MPI and file calls too */
    int64_t is_interactive; /* it is a shell or a prompt that waits for its user */
    int64_t ran_launcher;   /* its node's tasks ran srun or mpirun, whose work is another step's */
};

#endif
