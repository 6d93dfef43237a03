/* What ran on GPUs, and how busy each was. */
#include "sources/gpu/digest.h"
#include "sources/gpu/gaps.h"
#include "sources/gpu/sharing.h"
#include "sources/gpu/summary.h"
#include "sources/gpu/tables.h"
#include "sources/gpu/views/views.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    [STREAMS_TABLE] = {"gpu_streams", &stream_schema, &stream_schema, TABLE_OF_STEP,
                       .fold = streams_fold, .are_sound = rows_are_of_operations},
    [DURATIONS_TABLE] = {"gpu_durations", &duration_schema, &duration_schema, TABLE_OF_STEP,
                         .fold = table_add_counts, .are_sound = rows_are_of_operations,
                         .is_filtered_apart = true},
    [DEVICES_TABLE] = {"gpu_devices", &device_schema, &device_schema, TABLE_OF_RANKS,
                       .is_filtered_apart = true},
    [GPU_DIGEST_TABLE] = {"digest_gpu", NULL, &gpu_digest_schema, TABLE_OF_DIGEST},
    [BUSY_DEVICES_TABLE] = {"digest_devices", NULL, &busy_device_schema, TABLE_OF_DIGEST},
};
/* clang-format on */

static const struct source_analysis analysis = {
    .summarise = gpu_summarise,
    .release = gpu_release,
    .name_rows = gpu_name_rows,
    .summarise_ranks = gpu_summarise_ranks,
    .release_ranks = gpu_devices_destroy,
    .fill_digest = gpu_fill_digest,
    .rules = gpu_rules,
};

const struct source gpu_source = {
    SOURCE_TABLES(tables),   .gaps = gpu_gaps,        .analysis = &analysis,
    .merging = &gpu_merging, .sealing = &gpu_sealing, .views = &gpu_views,
};
