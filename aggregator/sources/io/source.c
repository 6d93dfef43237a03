/* Calls on files. */
#include "sources/io/stuck.h"
#include "sources/io/summary.h"
#include "sources/io/tables.h"

/* clang-format off */
static const struct table_declaration tables[] = {
    [FILES_TABLE] = {"files", &rank_file_schema, &file_schema, TABLE_OF_STEP, APART,
                     .stays_as_read = true, .are_sound = files_are_sound},
    [FILE_FAMILIES_TABLE] = {"file_families", NULL, &file_schema, TABLE_OF_STEP, APART,
                             .are_sound = files_are_sound},
    [FILE_SYSTEMS_TABLE] = {"file_systems", NULL, &file_schema, TABLE_OF_STEP, APART,
                            .are_sound = files_are_sound},
    [IO_TOTAL_TABLE] = {"io_total", NULL, &file_schema, TABLE_OF_STEP, APART,
                        .are_sound = files_are_sound},
    [REGION_IO_TABLE] = {"region_io", &region_io_schema, &region_io_schema, TABLE_OF_STEP,
                         .is_filtered_apart = true, .fold = region_io_fold,
                         .are_sound = region_io_is_sound},
    [UNSEEN_TABLE] = {"unseen_io", &unseen_schema, &unseen_schema, TABLE_OF_STEP,
                      .fold = unseen_fold},
    [OPEN_CALLS_TABLE] = {"open_file_calls", &open_call_schema, &open_call_schema, TABLE_OF_RANKS},
    [RANK_IO_TABLE] = {"rank_io", &rank_io_schema, &rank_io_schema, TABLE_IN_SHARES,
                       .fold = rank_io_fold, .are_sound = rank_io_is_sound},
    [FILE_LABELS_TABLE] = {"trace_file_calls", &file_label_schema, NULL, TABLE_OF_STEP, APART},
};
/* clang-format on */

static const struct source_analysis analysis = {
    .summarise = io_summarise,
    .release = io_release,
    .place_waiters = io_place_waiters,
};

const struct source io_source = {
    SOURCE_TABLES(tables),  .gaps = io_gaps,       .merging = &io_merging,
    .sealing = &io_sealing, .analysis = &analysis, .views = &io_views,
};
