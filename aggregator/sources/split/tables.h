/* The time split by region and over time. That of a whole rank is in its row; see model/split.h. */
#ifndef SOURCES_SPLIT_TABLES_H
#define SOURCES_SPLIT_TABLES_H

#include "model/profile.h"

enum {
    SPLIT_BINS = 64
};

/* A region's own time: with the calls made directly in it, and without the regions inside it. In a
 * step, the sum over its ranks. Whole microseconds add up the same in any order. */
struct region_split_row {
    int64_t node;
    int64_t us[SPLIT_PARTS];
};

/* One part of one rank's split, in equal bins from the rank's start. A part that fills no bin to a
 * hundredth has no row, and nor has SPLIT_UNEXPLAINED. */
struct split_timeline_row {
    int64_t rank, part;
    double span_s; /* of all bins */
    double s[SPLIT_BINS];
};

extern const struct schema region_split_schema, split_timeline_schema;

bool region_splits_are_sound(const struct profile *profile, const struct table *rows);

DECLARE_SOURCE(split);

enum {
    REGION_SPLIT_TABLE,
    SPLIT_TIMELINE_TABLE
};

static inline struct table *region_split_table(const struct profile *profile)
{
    return source_tables(profile, &split_source) + REGION_SPLIT_TABLE;
}

static inline struct table *split_timeline_table(const struct profile *profile)
{
    return source_tables(profile, &split_source) + SPLIT_TIMELINE_TABLE;
}

#endif
