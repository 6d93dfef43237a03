/* Who waits for whom in MPI, and why. */
#include "analysis/source.h"
#include "sources/waits/summary.h"
#include "sources/waits/totals.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    SAMPLE_DECLARATIONS,
    [RANK_WAITS_TABLE] = {"rank_waits", &rank_waits_schema, &rank_waits_schema, TABLE_OF_RANKS},
    [CALL_WAITS_TABLE] = {"call_waits", &call_waits_schema, &call_waits_schema, TABLE_OF_STEP,
     .is_filtered_apart = true, .fold = table_add_counts, .are_sound = waits_are_counts},
    [WAIT_PARTNERS_TABLE] = {"wait_partners", &wait_partner_schema, &wait_partner_schema,
     TABLE_IN_SHARES, .fold = table_add_counts, .are_sound = wait_partners_are_sound},
    [RANK_CAUSES_TABLE] = {"rank_wait_causes", &rank_cause_schema, &rank_cause_schema,
     TABLE_OF_RANKS, .fold = rank_causes_fold},
    [CRITICAL_PATH_TABLE] = {"critical_path", &critical_path_schema, &critical_path_schema,
     TABLE_OF_STEP, .fold = table_add_counts, .are_sound = waits_are_counts},
    [WAITS_DIGEST_TABLE] = {"digest_waits", NULL, &waits_digest_schema, TABLE_OF_DIGEST},
    [CAUSES_DIGEST_TABLE] = {"digest_wait_causes", NULL, &wait_cause_schema, TABLE_OF_DIGEST},
};
/* clang-format on */

const struct source_merging waits_merging = {.filter = waits_filter,
                                             .comparison = &waits_comparison};

static const struct source_analysis analysis = {
    .summarise_ranks = waits_summarise_ranks,
    .release_ranks = waits_release_ranks,
    .fill_digest = waits_fill_digest,
};

const struct source waits_source = {
    SOURCE_TABLES(tables), .gaps = waits_gaps,    .merging = &waits_merging,
    .analysis = &analysis, .views = &waits_views, .sealing = &waits_sealing,
};
