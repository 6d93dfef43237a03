/* What each rank used over time, as the watcher saw it from outside. */
#include "sources/series/summary.h"
#include "sources/series/tables.h"
#include "sources/series/views.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    {"series", &series_schema, &series_schema, TABLE_IN_SHARES},
};
/* clang-format on */

extern const struct source_sealing series_sealing;

static const struct source_analysis analysis = {
    .rules = series_rules,
};

const struct source series_source = {
    SOURCE_TABLES(tables),
    .sealing = &series_sealing,
    .analysis = &analysis,
    .views = &series_views,
};
