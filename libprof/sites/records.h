/* The journal's records of where costly calls were made. core/stacks/records.h has the frames, and
 * the exact sites of MPI calls. */
#ifndef SITES_RECORDS_H
#define SITES_RECORDS_H

#include "core/stacks/records.h"

enum {
    RECORD_CALL_PATH = 37,
};

enum call_path_kind {
    PATH_OF_MPI,
    PATH_OF_FILE,
    PATH_OF_BLOCKING,
    PATH_KINDS
};

/* Wall time that one thread spent in one call, reached by one path. It is an estimate without bias,
 * in which a long call has its own time. Several records may be of the same call and path. */
struct journal_call_path {
    struct journal_record record;
    /* The caller's, below the root of its region: for MPI, past the bindings; otherwise what called
     * the wrapper, which may be libc's. It is 0 if the tree had no room. */
    uint32_t frame;
    uint32_t node; /* the MPI call's; for any other, the innermost that was open */
    uint32_t site; /* the MPI call's journal_call_site, or 0 */
    uint8_t kind;
    uint8_t is_cut; /* frames between `frame` and the call found no room */
    char name[26];  /* of any but an MPI call */
    int64_t ticks;  /* as a node's: negative just while a call is known to be open */
};

#endif
