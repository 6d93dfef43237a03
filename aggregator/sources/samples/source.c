/* Where the CPU time went: sampled call paths, and hardware counts. */
#include "sources/samples/gaps.h"
#include "sources/samples/summary.h"
#include "sources/samples/tables.h"
#include "sources/samples/views/views.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    [SYMBOLS_TABLE] = {"symbols", &rank_symbol_schema, &symbol_schema, TABLE_OF_STEP,
                       .are_sound = symbols_are_sound, APART, .is_pointed_to = true},
    [PATHS_TABLE] = {"call_paths", &rank_path_schema, &path_schema, TABLE_OF_STEP,
                     .are_sound = paths_are_sound, APART, .is_pointed_to = true},
    [CALLERS_TABLE] = {"callers", NULL, &caller_schema, TABLE_OF_STEP,
                       .are_sound = paths_are_sound, APART},
    [LINES_TABLE] = {"source_lines", NULL, &line_schema, TABLE_OF_STEP,
                     .are_sound = paths_are_sound, APART},
    [SAMPLES_TABLE] = {"samples", &sample_schema, &sample_schema, TABLE_IN_SHARES,
                       .fold = samples_fold, .are_sound = samples_are_sound, .is_filtered_apart = true},
    [COUNTERS_TABLE] = {"counters", &counter_schema, &counter_schema, TABLE_OF_STEP,
                        .fold = table_add_counts},
    [SAMPLES_DIGEST_TABLE] = {"digest_samples", NULL, &samples_digest_schema, TABLE_OF_DIGEST},
};
/* clang-format on */

static const struct source_analysis analysis = {
    .summarise = samples_summarise,
    .release = samples_release,
    .fill_digest = samples_fill_digest,
};

const struct source samples_source = {
    SOURCE_TABLES(tables),       .gaps = samples_gaps,        .analysis = &analysis,
    .merging = &samples_merging, .sealing = &samples_sealing, .views = &samples_views,
};
