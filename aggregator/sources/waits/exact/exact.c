#include "sources/waits/exact/exact.h"

#include "model/warnings.h"
#include "sources/waits/exact/agreement.h"
#include "sources/waits/exact/chains/chains.h"
#include "sources/waits/exact/tally.h"
#include "store/trace/exchanges.h"

#include <stdlib.h>
#include <sys/statvfs.h>

/* Of a rank's window. The sample is about as far from the truth at worst. */
#define MOST_UNTRACED_SHARE 0.03
/* In scratch files at any one time, those of the chains included. */
#define MOST_BYTES_OF_AN_EXCHANGE 400.0

struct exact {
    struct matching *matching; /* NULL if there was no room */
    struct chains *chains;
};

/* What is counted over the step. */
enum {
    WHOLE_TRACES,
    SHORT_TRACES, /* even one leaves the rank's partners undecided too */
    EXCHANGES,
    COUNTS
};

static bool is_nearly_whole(const struct rank_row *rank, const struct exchange_extent *extent)
{
    if (extent->full_unix_ns == NOT_KNOWN)
        return true;
    double end_s = rank->end_unix_s - (rank->finalize_s > 0 ? rank->finalize_s : 0);
    return end_s - (double)extent->full_unix_ns / 1e9 <= MOST_UNTRACED_SHARE * rank->window_s;
}

static void count_trace(struct profile *profile, const char *path, void *context)
{
    int64_t *counts = context;
    const struct rank_row *rank = profile->ranks.rows;
    struct exchange_reader *reader =
        path ? exchanges_open(path, rank->rank, &(struct error){{0}}) : NULL;
    const struct exchange_tables *tables = reader ? exchanges_tables(reader) : NULL;
    if (tables && is_nearly_whole(rank, &tables->extent))
        counts[WHOLE_TRACES]++;
    else if (tables || rank->uses_mpi > 0)
        counts[SHORT_TRACES]++;
    counts[EXCHANGES] = add_counts(counts[EXCHANGES], tables ? tables->extent.count : 0);
    exchanges_close(reader);
}

/* The job may still be writing to that file system, so half of what is free stays so. */
static bool has_room(const char *folder, int64_t exchanges)
{
    struct statvfs room;
    if (statvfs(folder, &room) < 0 || !room.f_blocks) /* it does not tell */
        return true;
    return (double)exchanges * MOST_BYTES_OF_AN_EXCHANGE <=
           (double)room.f_bavail * (double)room.f_frsize / 2;
}

bool exact_compare(struct conference *conference, struct exact **outcome)
{
    *outcome = NULL;
    if (!conference->may_have_traces)
        return true;
    int64_t counts[COUNTS] = {0};
    if (!conference->read(conference, (const char *[]){NULL}, count_trace, counts) ||
        !agree_on_sums(conference->crew, counts, COUNTS))
        return false;
    if (!counts[WHOLE_TRACES] || counts[SHORT_TRACES])
        return true;
    struct exact *exact = *outcome = xcalloc(1, sizeof *exact);
    const char *folder = conference->scratch_folder(conference);
    int64_t lacks_room =
        !folder || (!conference->crew->member && !has_room(folder, counts[EXCHANGES]));
    if (!agree_on_sums(conference->crew, &lacks_room, 1))
        return false;
    if (lacks_room)
        return true;
    return matching_create(conference, &exact->matching) &&
           (!exact->matching || chains_compare(conference, exact->matching, &exact->chains));
}

bool exact_find(struct exact *outcome, struct profile *rank, struct found *found)
{
    const struct rank_row *own = rank->ranks.rows;
    if (!outcome->matching)
        profile_warn(rank, own->rank, &gap_waits_no_room, NULL, own->uses_mpi > 0);
    if (!outcome->matching || !matching_rank(outcome->matching, own->rank))
        return false;
    if (!outcome->chains)
        profile_warn(rank, own->rank, &gap_wait_chains_no_room, NULL, 1);
    found->method = WAITS_EXACT;
    tally_waits(outcome->matching, rank, found);
    chains_find(outcome->chains, rank, found);
    return true;
}

void exact_destroy(struct exact *outcome)
{
    if (!outcome)
        return;
    chains_destroy(outcome->chains);
    matching_destroy(outcome->matching);
    free(outcome);
}
