/* The threads of OpenMP's parallel regions. */
#include "sources/openmp/summary.h"
#include "sources/openmp/tables.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    [TEAMS_TABLE] = {"openmp_threads", &team_schema, &team_schema, TABLE_OF_STEP,
     .fold = teams_fold, .fold_in_rank = teams_fold_in_rank, .are_sound = teams_are_sound},
    [OPENMP_DIGEST_TABLE] = {"digest_openmp", NULL, &openmp_digest_schema, TABLE_OF_DIGEST},
};
/* clang-format on */

static const struct source_analysis analysis = {
    .summarise = teams_summarise,
    .fill_digest = openmp_fill_digest,
    .rules = openmp_rules,
};

const struct source openmp_source = {
    SOURCE_TABLES(tables), .gaps = openmp_gaps,    .sealing = &openmp_sealing,
    .analysis = &analysis, .views = &openmp_views,
};
