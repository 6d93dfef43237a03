/* What each rank used over time, as the watcher saw it from outside. */
#include "sources/series/summary.h"
#include "sources/series/tables.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    {"series", &series_schema, &series_schema, TABLE_IN_SHARES},
};
/* clang-format on */

static const struct source_analysis analysis = {
    .rules = series_rules,
};

const struct source series_source = {
    SOURCE_TABLES(tables),
    .sealing = &series_sealing,
    .analysis = &analysis,
    .views = &series_views,
};
