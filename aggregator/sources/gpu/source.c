/* What ran on GPUs, and how busy each was. */
#include "sources/gpu/filter.h"
#include "sources/gpu/tables.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    [STREAMS_TABLE] = {"gpu_streams", &stream_schema, &stream_schema, TABLE_OF_STEP,
                       .fold = streams_fold, .are_sound = rows_are_of_operations},
    [DURATIONS_TABLE] = {"gpu_durations", &duration_schema, &duration_schema, TABLE_OF_STEP,
                         .fold = table_add_counts, .are_sound = rows_are_of_operations,
                         .is_filtered_apart = true},
    [DEVICES_TABLE] = {"gpu_devices", &device_schema, &device_schema, TABLE_OF_RANKS,
                       .is_filtered_apart = true},
};
/* clang-format on */

extern const struct source_sealing gpu_sealing;

const struct source gpu_source = {
    SOURCE_TABLES(tables),
    .merging = &gpu_merging,
    .sealing = &gpu_sealing,
};
