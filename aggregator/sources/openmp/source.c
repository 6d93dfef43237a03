/* The threads of OpenMP's parallel regions. */
#include "sources/openmp/tables.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    {"openmp_threads", &team_schema, &team_schema, TABLE_OF_STEP,
     .fold = teams_fold, .fold_in_rank = teams_fold_in_rank, .are_sound = teams_are_sound},
};
/* clang-format on */

extern const struct source_sealing openmp_sealing;

const struct source openmp_source = {
    SOURCE_TABLES(tables),
    .sealing = &openmp_sealing,
};
