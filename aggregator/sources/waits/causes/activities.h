/* What the accounts in a rank's sample refer to. Only a rank's own file has this table. */
#ifndef SOURCES_WAITS_CAUSES_ACTIVITIES_H
#define SOURCES_WAITS_CAUSES_ACTIVITIES_H

#include "model/profile.h"

struct activity_row {
    int64_t number; /* in accounts; rows are in this order */
    int64_t node;   /* a row of the rank's tree, or NOT_KNOWN; it is only ever compared */
    int64_t region; /* as region_hashes has it */
    int64_t doing;  /* enum split_part */
    /* Or "". With one, an account's time is what was found in the function, and is also in the
     * item that has none. */
    const char *function;
};

extern const struct schema activity_schema;

bool activities_are_sound(const struct profile *profile, const struct table *rows);

#define ACTIVITIES_DECLARATION                                              \
    {                                                                       \
        "sampled_activities", &activity_schema, NULL, TABLE_OF_STEP, APART, \
            .is_only_compared = true, .are_sound = activities_are_sound     \
    }

/* For each row of a tree: a number for the path of the region that it is or lies in, which is the
 * same in every rank; 0 outside all regions. Free it. */
int64_t *region_hashes(const struct table *tree);

#endif
