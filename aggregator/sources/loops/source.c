/* The iterations of the loops that a program marks. */
#include "sources/loops/summary.h"
#include "sources/loops/tables.h"
#include "sources/loops/views.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    {"loops", &loop_schema, &loop_schema, TABLE_OF_STEP,
     .fold = loops_fold, .fold_in_rank = loops_fold_in_rank, .are_sound = loops_are_sound},
};
/* clang-format on */

static const struct source_analysis analysis = {
    .summarise = loops_summarise,
    .rules = loops_rules,
};

const struct source loops_source = {
    SOURCE_TABLES(tables), .gaps = loops_gaps,    .sealing = &loops_sealing,
    .analysis = &analysis, .views = &loops_views,
};
