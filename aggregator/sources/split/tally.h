/* A journal's records of time, gathered by thread and by region, with the exact times of calls. */
#ifndef SOURCES_SPLIT_TALLY_H
#define SOURCES_SPLIT_TALLY_H

#include "seal/journal/tables.h"
#include "sources/split/lane.h"
#include "sources/split/outside.h"

/* The outermost MPI, PMIx and GPU calls, in seconds. */
struct call_times {
    double communication, mpi_io, gpu_wait;
    double gpu_work; /* calls that do not wait, and so run as the program does */
};

struct thread_tally {
    uint32_t place;                           /* of its journal_thread */
    const struct journal_thread_times *times; /* NULL if it had no room */
    const struct journal_times_bins *bins;    /* or NULL */
    struct call_times calls;
    double mpi_s;      /* outside MPI_Init and MPI_Finalize */
    double spinning_s; /* at OpenMP's barriers, while its team worked */
    /* The rest is thread_split's. */
    struct time_split split, tail; /* the second is the part of the first after its latest look */
    double asleep_s, for_child_s;
};

struct region_tally {
    uint32_t node;
    struct thread_tally *thread;
    const struct journal_region_times *times; /* or NULL */
    struct call_times calls;
    double own_s;     /* without the regions and the calls in it */
    double barrier_s; /* the part of that for which it waited for its OpenMP team */
};

struct tally {
    const struct sealed_process *process;
    const struct journal_process_times *times; /* or NULL */
    struct outside_view outside;               /* zeros if there is none */
    struct table threads, regions;
    /* For each second that the other threads ran, how long they waited for a CPU. */
    double others_delay;
};

void tally_read(struct tally *tally, const struct sealed_process *process);
void tally_destroy(struct tally *tally);

/* Never negative, whatever a journal says. */
static inline double seconds_of(int64_t ns)
{
    return ns > 0 ? (double)ns / 1e9 : 0;
}

static inline double seconds_between(int64_t from_ns, int64_t to_ns)
{
    return to_ns > from_ns ? ((double)to_ns - (double)from_ns) / 1e9 : 0;
}

static inline double calls_total(const struct call_times *calls)
{
    return calls->communication + calls->mpi_io + calls->gpu_wait + calls->gpu_work;
}

static inline void split_add_calls(struct time_split *split, const struct call_times *calls,
                                   double share)
{
    split->s[SPLIT_COMMUNICATION] += share * calls->communication;
    split->s[SPLIT_FILE_IO] += share * calls->mpi_io;
    split->s[SPLIT_GPU_WAIT] += share * calls->gpu_wait;
    split->s[SPLIT_PROGRAM] += share * calls->gpu_work;
}

#endif
