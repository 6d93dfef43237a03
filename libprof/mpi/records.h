/* The journal's records of MPI beside its calls, which are nodes. */
#ifndef MPI_RECORDS_H
#define MPI_RECORDS_H

#include "journal/layout.h"

enum {
    RECORD_PEER = 3,
    RECORD_COMMUNICATOR = 4,
};

/* What one thread sent to one world rank. */
struct journal_peer {
    struct journal_record record;
    int32_t rank;
    uint64_t messages, bytes;
};

struct journal_communicator {
    struct journal_record record;
    uint64_t id;          /* the same on all its members */
    uint64_t collectives; /* entered so far */
    int32_t size, rank;
    uint32_t freed;
    char name[44];
    /* Journals from before wait states have zeros from here on. */
    uint32_t numbered;     /* its collectives, but for the starts of persistent ones */
    uint32_t offered_from; /* those from this number on have had their chance in the sample */
    bool is_ambiguous;     /* another may have the same id, or its members different counts */
    bool is_inter;
};

#endif
