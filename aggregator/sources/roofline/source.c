/* The FLOPs and bytes of a program's code, and the peaks of the cores that it ran on. */
#include "sources/roofline/gaps.h"
#include "sources/roofline/summary.h"
#include "sources/roofline/tables.h"
#include "sources/roofline/views.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    [WORK_TABLE] = {"work", &work_schema, &work_schema, TABLE_OF_STEP,
                    .fold = work_fold, .fold_in_rank = work_fold_in_rank},
    [DECLARED_TABLE] = {"declared_work", &declared_schema, &declared_schema, TABLE_OF_STEP,
                        .fold = declared_fold, .fold_in_rank = declared_fold_in_rank},
    [ROOFS_TABLE] = {"roofs", &roof_schema, &roof_schema, TABLE_OF_STEP, .fold = roofs_fold},
};
/* clang-format on */

static const struct source_analysis analysis = {
    .summarise = roofline_summarise,
    .release = roofline_destroy,
    .rules = roofline_rules,
};

const struct source roofline_source = {
    SOURCE_TABLES(tables), .gaps = roofline_gaps,    .sealing = &roofline_sealing,
    .analysis = &analysis, .views = &roofline_views,
};
