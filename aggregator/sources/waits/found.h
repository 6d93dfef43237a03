/* What either method finds out about one rank's waiting. Nodes and sites are rows of that rank's
 * own `tree` and `call_sites`, as its file has them. Rows may come in any order, and several may be
 * alike but for their figures. Times are whole nanoseconds, so that sums do not depend on order. */
#ifndef SOURCES_WAITS_FOUND_H
#define SOURCES_WAITS_FOUND_H

#include "model/split.h"
#include "model/table.h"

enum wait_method {
    WAITS_NOT_MEASURED,
    WAITS_SAMPLED,
    WAITS_EXACT,
};

/* Of the rank's time in one MPI call at one site. What is neither waiting nor undecided is
 * transfer. With no row, all the time of a call that can wait for a partner is undecided. */
struct found_wait {
    int64_t node; /* the call's; its parent is the region */
    int64_t site;
    int64_t wait_ns;
    int64_t late_receiver_ns; /* the part of that in which a send waited for its receive */
    int64_t undecided_ns;
    /* Standard errors of wait_ns: the part that is independent of other rows', and the part that
     * rows of other ranks share, as they rest on the same sample. */
    int64_t own_error_ns, shared_error_ns;
};

/* Whom the rank waited for, be that a cause or only the next link of a chain. */
struct found_partner {
    int64_t node; /* the call's, or NOT_KNOWN */
    int64_t late_rank;
    int64_t wait_ns;
};

/* Waiting of other ranks whose chain starts at this rank. */
struct found_cause {
    int64_t region;       /* where it lost the time; NOT_KNOWN outside regions */
    const char *function; /* likewise, or "" */
    int64_t doing;        /* enum split_part */
    uint64_t waited_at;   /* site_hash of the site at which the others waited, or 0 */
    int64_t caused_ns;    /* summed over the ranks that waited */
    int64_t passed_on_ns; /* the part of that which reached them through other ranks' waiting */
    /* The part of caused_ns in which the rank had its turn: it began this work on getting a message
     * that it had waited for, and the rank that waited had next to no work meanwhile. */
    int64_t in_turn_ns;
};

/* The rank's part of the critical path. */
struct found_path {
    int64_t node; /* a region or a call; NOT_KNOWN outside both */
    int64_t time_ns;
};

struct found {
    int64_t method;                             /* enum wait_method */
    struct table waits, partners, causes, path; /* of the structs above */
    /* The same in every rank of a step, or NOT_KNOWN. How long the window from MPI_Init to
     * MPI_Finalize would take if transfers took no time. */
    int64_t ideal_ns;
    bool is_ideal_sampled; /* under WAITS_EXACT, whose replay found neither that nor the path */
    /* Under WAITS_EXACT: the rank's waiting as its sample alone gives it, or NOT_KNOWN. */
    int64_t sampled_wait_ns;
};

void found_init(struct found *found);
void found_destroy(struct found *found);

#endif
