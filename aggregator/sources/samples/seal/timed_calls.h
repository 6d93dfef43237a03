/* Reads where a process spent wall time in MPI, file and blocking calls. The tree's nodes have the
 * exact time of each MPI call; its sites, and then their paths, are scaled to add up to that. */
#ifndef SOURCES_SAMPLES_SEAL_TIMED_CALLS_H
#define SOURCES_SAMPLES_SEAL_TIMED_CALLS_H

#include "seal/journal/tables.h"
#include "sites/records.h"

/* A thread may wait all its life while others work, and that costs the rank nothing. So all but the
 * first of these share the time in which the rank was blocked, and are served in this order. */
enum call_claim {
    CLAIM_WHOLE, /* MPI and file calls, and a main thread's sleep */
    CLAIM_OF_MAIN_WAIT,
    CLAIM_OF_MAIN_READ, /* of a pipe or a socket, which is often how a shell waits for a child */
    CLAIM_OF_OTHER_SLEEP,
    CLAIM_OF_JOIN, /* a main thread's wait for a child or a thread */
    CLAIM_OF_OTHER_WAIT,
    CLAIM_COUNT
};

struct timed_call {
    enum call_path_kind kind;
    enum call_claim claim;
    const char *name; /* in the journal */
    uint32_t node;
    /* Of an MPI call. NULL for those that came from places that found no room. */
    const struct journal_call_site *site;
    uint32_t frame; /* of a path: the caller's, or 0 if that is not known */
    bool is_cut, is_open;
    int64_t calls, bytes_sent; /* of a site */
    double time_s;
};

/* Tables of timed_call. Calls inside an MPI or a GPU call are left out, as that has their time. */
struct timed_calls {
    struct table mpi_sites;
    struct table paths; /* of all kinds, sorted by frame */
};

/* Whether a blocking call waits for nothing but time to pass. */
bool call_is_sleep(const char *name);

struct timed_calls timed_calls_read(const struct sealed_process *process);
void timed_calls_destroy(struct timed_calls *calls);

/* Adds a process's paths to the seconds that each claim asks for. */
void claims_add(double asked_s[CLAIM_COUNT], const struct timed_calls *calls);

/* Once the rank's time split is known: gives the part of each claim that is granted. */
void claims_settle(const double asked_s[CLAIM_COUNT], const struct rank_row *rank,
                   double parts[CLAIM_COUNT]);

#endif
