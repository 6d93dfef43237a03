/* The exact times that a rank's sample is scaled to. They repeat what the rank's tree and call
 * sites say, so that comparing the ranks need not read those. Only a rank's own file has this
 * table. */
#ifndef SOURCES_WAITS_SAMPLED_USES_H
#define SOURCES_WAITS_SAMPLED_USES_H

#include "model/profile.h"

enum use_kind {
    USE_THAT_WAITS,
    USE_OF_SYNCHRONOUS_SEND,
    USE_THAT_NEVER_WAITS, /* all such calls together, with no node and no site */
};

/* The time in one MPI call, in one region and at one site. */
struct sampled_use {
    int64_t kind;
    int64_t node, site; /* rows of the rank's `tree` and `call_sites` */
    int64_t time_ns;
    int64_t call, site_hash; /* the first is a hash of its name */
};

extern const struct schema sampled_use_schema;

bool sampled_uses_are_sound(const struct profile *profile, const struct table *rows);

#define SAMPLED_USES_DECLARATION                                          \
    {                                                                     \
        "sampled_uses", &sampled_use_schema, NULL, TABLE_OF_STEP, APART,  \
            .is_only_compared = true, .are_sound = sampled_uses_are_sound \
    }

/* For a rank whose call sites are complete. The rows are sorted by site and node. */
void sampled_uses_fill(const struct profile *rank, struct table *uses);

/* Returns the place of the use that a call at that node and site counts in, or NOT_KNOWN. */
int64_t sampled_uses_find(const struct table *uses, int64_t node, int64_t site);

#endif
