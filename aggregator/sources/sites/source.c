/* Where in the source MPI, file and blocking calls are made. Their whole paths are with the
 * samples. */
#include "sources/sites/tables.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    [SITES_TABLE] = {"call_sites", &rank_site_schema, &site_schema, TABLE_OF_STEP, APART,
                     .is_pointed_to = true, .stays_as_read = true},
    [SITE_USES_TABLE] = {"site_uses", &rank_site_use_schema, &site_use_schema, TABLE_IN_SHARES,
                         .fold = site_uses_fold, .are_sound = site_uses_are_sound},
};
/* clang-format on */

const struct source sites_source = {
    SOURCE_TABLES(tables),
    .merging = &sites_merging,
    .sealing = &sites_sealing,
    .views = &sites_views,
};
