/* The journal's records of what a thread did before an exchange. */
#ifndef MPI_WAITS_ACTIVITY_RECORDS_H
#define MPI_WAITS_ACTIVITY_RECORDS_H

#include "journal/layout.h"

enum {
    RECORD_ACTIVITIES = 53,
};

enum {
    ACCOUNT_WORDS = 6,
};

struct journal_account {
    uint64_t words[ACCOUNT_WORDS];
};

#endif
