/* The events that a rank's exchanges give, by thread and by call. They take up to 180 bytes for an
 * exchange, and are held for one rank at a time. */
#ifndef EXPORT_OTF2_POINTS_H
#define EXPORT_OTF2_POINTS_H

#include "export/otf2/partners.h"
#include "model/profile.h"
#include "util/error.h"

struct point {
    struct exchange_call call;
    bool is_at_end; /* of the call, or else at its beginning */
    int64_t number; /* what one call posts on a channel must keep its order */
    struct archive_event event;
};

struct point_counts {
    int64_t messages, collectives; /* sends, and members' calls, that have their points */
    int64_t outside, lacking;      /* exchanges that have none; see enum partners_answer */
    int64_t unrecorded_ranks;      /* whose traces lack some exchanges altogether */
};

/* Fills `points`, which starts as zeros. They are sorted by thread, then by their calls'
 * beginnings, and then as they are to be written. Each `node` is a row of the rank's tree. */
int points_read(const char *path, const struct profile *rank, struct partners *partners,
                const struct archive_library *library, struct table *points,
                struct point_counts *counts, struct error *error);

#endif
