/* What each thread does with its time: running, waiting for a CPU, or asleep. */
#include "sources/split/tables.h"
#include "sources/split/views/views.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    [REGION_SPLIT_TABLE] = {"region_split", &region_split_schema, &region_split_schema,
     TABLE_OF_STEP, .fold = table_add_counts, .are_sound = region_splits_are_sound},
    [SPLIT_TIMELINE_TABLE] = {"split_timeline", &split_timeline_schema, &split_timeline_schema,
     TABLE_IN_SHARES},
};
/* clang-format on */

const struct source split_source = {
    SOURCE_TABLES(tables),
    .sealing = &split_sealing,
    .views = &split_views,
};
