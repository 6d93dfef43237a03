/* The rows of the streams that matching.h makes. */
#ifndef SOURCES_WAITS_EXACT_MATCHED_H
#define SOURCES_WAITS_EXACT_MATCHED_H

#include <stdint.h>

enum matched_kind {
    MATCHED_SEND,
    MATCHED_RECEIVE,
    MATCHED_PROBE, /* it saw a message, and left it for a receive */
    MATCHED_COLLECTIVE,
};

enum wait_kind {
    WAIT_NONE,
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,  /* also a root that gives data, or a member that gives it to the root */
    WAIT_LAST_MEMBER,    /* in a synchronising collective, a scan, or among neighbours */
    WAIT_LATE_BROADCAST, /* for the root's data */
    WAIT_EARLY_REDUCE,   /* the root, for the members' data */
};

enum {
    /* The previous exchange was not completed by the same call. */
    MATCHED_STARTS_CALL = 1,
    /* The call was still open when its process ended. */
    MATCHED_IS_CUT = 2,
    /* Its partner, or a member that it may have waited for, is not in the traces. */
    MATCHED_LACKS_PARTNER = 4,
    /* Some exchange of its call lacks a partner. So its wait is only the least that the call
     * waited, and `partner` may not have been the last. */
    MATCHED_WAIT_IS_PARTIAL = 8,
    /* Every member had entered the collective before this one left, so all have met. */
    MATCHED_MEETS_ALL = 16,
    /* No recorded call completed it, so it stands where it was posted, and takes no time. */
    MATCHED_IS_UNFINISHED = 32,
    /* MPI does not let it end before every member of its communicator has entered. */
    MATCHED_NEEDS_ALL = 64,
};

/* An exchange. A rank's are sorted by `begin_ns`, and those of one call lie together. Times are on
 * the step's aligned clock, and posted_ns <= begin_ns <= end_ns. */
struct matched {
    int64_t posted_ns;        /* when the call that began it was entered */
    int64_t begin_ns, end_ns; /* of the call that completed it, or of a loop of polls */

    /* The partner of a message is its other side. That of a collective is the last to enter of the
     * members that this one needed, even if that came first. All three are NOT_KNOWN without one.
     */
    int64_t partner_posted_ns;
    int64_t partner_exchange; /* its place in the partner's stream */
    int32_t partner;          /* a rank of the step */

    int32_t peer; /* the rank that a message names, matched or not; else NOT_KNOWN */

    /* A call's waiting is on the one exchange whose partner came last, and is 0 on its others. It
     * lasted from `begin_ns` until matched_wait_end_ns. In a loop of polls, this counts only the
     * part of that time which was booked to the call. */
    int64_t wait_ns;
    /* More waiting, in vain polls before `begin_ns`, between which the rank did other things. */
    int64_t polled_wait_ns;
    int64_t late_receiver_ns; /* the part of both in which only receives were still missing */
    int64_t polled_from_ns;   /* the first of those polls, or `begin_ns` */
    /* On a call's first exchange: its time in all, and the part that is neither waiting nor
     * transfer. */
    int64_t call_ns;
    union {
        int64_t undecided_ns;
        int64_t unanswered; /* while the stream is being made */
    };

    int64_t bytes;
    int32_t communicator; /* a row of the rank's traced_communicators */
    int32_t tag;          /* of a collective: a hash of its number, which all members share */
    int32_t node, site;   /* of the completing call, in the rank's own tables; or NOT_KNOWN */
    int32_t posted_node;  /* likewise */
    int32_t thread, posted_thread; /* the two calls' `tid` */
    uint8_t kind, flags;
    uint8_t wait_kind; /* what a wait for its partner is, or would have been if that were late */
};

static inline int64_t matched_wait_end_ns(const struct matched *exchange)
{
    return exchange->partner_posted_ns < exchange->end_ns ? exchange->partner_posted_ns
                                                          : exchange->end_ns;
}

/* A rank that was traced. */
struct matched_rank {
    int64_t rank;
    int64_t exchanges;
    int64_t member;        /* the process of the crew that reads and merges it */
    int64_t first;         /* where its stream starts in that process's file */
    int64_t full_since_ns; /* from when its trace lacks exchanges, or INT64_MAX */
    uint64_t clock;        /* as clocks.h has it */
};

#endif
