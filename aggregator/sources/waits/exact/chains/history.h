/* A rank's history: the MPI calls of the thread that communicates, and its work between them. Work
 * is all time outside MPI, and MPI-IO. Histories lie in scratch files, two for each process of the
 * crew, and any process can read any of them. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_HISTORY_H
#define SOURCES_WAITS_EXACT_CHAINS_HISTORY_H

#include "sources/waits/exact/chains/pages.h"
#include "sources/waits/exact/chains/sums.h"

struct history {
    int64_t rank, file;
    /* Its records in the files. The first call ends where the window begins, and the last begins
     * where that ends. */
    int64_t first_call, end_call, first_stretch, end_stretch;
    int64_t begin_ns, end_ns;
    bool is_sampled;
    bool is_whole; /* it covers the rank's window, and nearly all that the rank waited for */
};

enum {
    CALL_JOINS = 1,     /* it is a member of a collective, */
    CALL_NEEDS_ALL = 2, /* and cannot end before every member has entered, */
    CALL_MEETS_ALL = 4, /* and nor can any other */
};

/* A call that needs several partners has a record for each, all with the same times. Its waiting is
 * on the last of them. */
struct past_call {
    int64_t begin_ns, end_ns;
    int64_t work_ns, waited_ns; /* sums from the history's start to the call's end */
    int64_t wait_ns;
    int64_t posted_ns, partner_posted_ns; /* neither is after `end_ns` */
    uint64_t communicator, site;
    int32_t partner; /* a rank that it cannot end without, or NOT_KNOWN */
    int32_t node, number, flags;
};

/* When the last member entered a collective that meets all. */
static inline int64_t met_at_ns(const struct past_call *call)
{
    return call->posted_ns > call->partner_posted_ns ? call->posted_ns : call->partner_posted_ns;
}

/* Work in one place and function, as labels.h has them. It may go on after an MPI call. Now and
 * then come totals, which are the sums of all stretches before them, and have no length. */
struct stretch {
    int64_t until_work_ns;
    uint64_t place, function;
    int64_t total_ns; /* of a total; else 0 */
    int64_t totals;   /* where the latest totals begin, or else the history */
};

struct histories {
    const struct history *all; /* by rank */
    size_t count;
    struct pages *calls, *stretches;
    struct history_hints *hints;
};

/* `all` is NULL for histories that are being written. */
void histories_open(struct histories *histories, const char *folder, const struct history *all,
                    size_t count);

/* Writes what was changed if it `keeps` that. Returns false if anything has failed. */
bool histories_close(struct histories *histories, bool keeps);

/* Returns the index of a rank's history, or NOT_KNOWN. */
int64_t histories_find(const struct histories *histories, int64_t rank);

/* Valid until the next use of any history. */
static inline const struct past_call *history_call(struct histories *histories, int64_t index,
                                                   int64_t call)
{
    return pages_get(histories->calls, histories->all[index].file, call);
}

/* Where a rank stood at some time. */
struct moment {
    int64_t call; /* the last that it had entered, or its first */
    int64_t work_ns, waited_ns;
};

/* It is quick for a time near the one that it was last asked about. */
struct moment history_moment(struct histories *histories, int64_t index, int64_t time_ns);

/* Adds a part of a rank's work to `ns[0]` of the sums by place and function. However long that part
 * is, the time that this takes grows only with the number of those. */
void history_add_work(struct histories *histories, int64_t index, int64_t from_work_ns,
                      int64_t to_work_ns, struct sums *sums);

#endif
