#include "sources/waits/sampled/ideal.h"

#include "sources/waits/sampled/pooling.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* There is no estimate if this share of the run is undecided, and as much of the time in MPI. */
#define MOST_UNDECIDED_OF_RUN 0.03
#define MOST_UNDECIDED_OF_MPI 0.2
/* Nor if threads' calls overlap for more than this share of it, as their times then do not add up.
 */
#define MOST_OVERLAP 0.03

struct pace {
    int64_t is_known, window_ns, mpi_ns, wait_ns, undecided_ns;
    int64_t waited_for_us; /* by all other ranks */
};

struct ideal {
    struct pace *ranks;
    size_t count;
};

struct ideal *ideal_create(size_t ranks)
{
    struct ideal *ideal = xcalloc(1, sizeof *ideal);
    ideal->count = ranks;
    ideal->ranks = xcalloc(ideal->count, sizeof *ideal->ranks);
    return ideal;
}

void ideal_destroy(struct ideal *ideal)
{
    if (ideal)
        free(ideal->ranks);
    free(ideal);
}

void ideal_add(struct ideal *ideal, const struct held_rank *rank, const struct found *found)
{
    const struct held_header *header = rank->header;
    if ((uint64_t)header->rank >= ideal->count)
        return;
    struct pace *pace = &ideal->ranks[header->rank];
    pace->window_ns = header->window_ns;
    for (size_t i = 0; i < header->use_count; i++)
        pace->mpi_ns = add_counts(pace->mpi_ns, rank->uses[i].time_ns);
    pace->is_known =
        (uint64_t)header->launched == ideal->count &&
        (double)pace->mpi_ns <= (double)header->mpi_ns + MOST_OVERLAP * (double)header->window_ns;
    FOR_EACH_ROW (const struct found_wait, wait, &found->waits) {
        pace->wait_ns = add_counts(pace->wait_ns, wait->wait_ns);
        pace->undecided_ns = add_counts(pace->undecided_ns, wait->undecided_ns);
    }
    FOR_EACH_ROW (const struct found_partner, partner, &found->partners)
        if ((uint64_t)partner->late_rank < ideal->count)
            add_wrapping(&ideal->ranks[partner->late_rank].waited_for_us, partner->wait_ns / 1000);
}

bool ideal_agree(struct ideal *ideal, const struct crew *crew)
{
    return pool_sums(crew, (int64_t *)ideal->ranks,
                     ideal->count * (sizeof *ideal->ranks / sizeof(int64_t)));
}

int64_t ideal_ns(const struct ideal *ideal, double transfer_share)
{
    double weights = 0, lost_ns = 0, mpi_ns = 0, undecided_ns = 0, window_ns = 0, compute_ns = 0;
    for (const struct pace *pace = ideal->ranks; pace < END_OF(ideal->ranks, ideal->count);
         pace++) {
        if (!pace->is_known)
            return NOT_KNOWN;
        double weight = fmax((double)pace->waited_for_us, 0) + 1;
        double all_ns = (double)pace->mpi_ns, decided_ns = all_ns - (double)pace->undecided_ns;
        double own_ns = decided_ns - (1 - transfer_share) * (double)pace->wait_ns;
        weights += weight;
        lost_ns += decided_ns > 0 ? weight * own_ns * all_ns / decided_ns : 0;
        mpi_ns += all_ns;
        undecided_ns += (double)pace->undecided_ns;
        window_ns = fmax(window_ns, (double)pace->window_ns);
        compute_ns = fmax(compute_ns, (double)pace->window_ns - all_ns);
    }
    if (!weights || (undecided_ns > MOST_UNDECIDED_OF_RUN * window_ns * (double)ideal->count &&
                     undecided_ns > MOST_UNDECIDED_OF_MPI * mpi_ns))
        return NOT_KNOWN;
    return (int64_t)fmax(window_ns - lost_ns / weights, compute_ns);
}
