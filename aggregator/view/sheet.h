/* What the CSV tables share: how one is described, and the cells that several have. */
#ifndef VIEW_SHEET_H
#define VIEW_SHEET_H

#include "analysis/analysis.h"
#include "model/rank_tables.h"
#include "view/csv_writer.h"

/* One step's part of a table, while it is written. */
struct sheet {
    struct csv csv;
    const struct analysis *a;
    const struct rank_analysis *ranks; /* with NEEDS_RANK_ANALYSIS */
    size_t top;                        /* how many rows a ranked table may have */
    const char **names;                /* of the tree's rows, as they are shown */
    char **paths;                      /* of those that sheet_path has written */
};

enum sheet_needs {
    NEEDS_NOTHING,
    NEEDS_RANK_ANALYSIS,
    NEEDS_ALL_RANKS,    /* it is kept only as a sum, which no filter can divide */
    NEEDS_RANK_FIGURES, /* which files of format 1 and 2 lack; it gets `ranks` loaded */
};

struct csv_table {
    const char *name;
    const char *columns; /* those after "step"; later releases keep them, in this order */
    /* Either this writes all of a step's rows, */
    void (*write)(struct sheet *sheet);
    /* or this gets each row of the step's table of that name, which grows with the ranks.
     * Where there are both, the first is for --top, and gets `ranks` loaded. */
    void (*write_row)(struct sheet *sheet, const void *row);
    const char *source;
    enum sheet_needs needs;
    const char *json_name; /* accepted too, where the JSON report has another name for it */
};

#define ROWS_OF(table, function) .write_row = (function), .source = #table

extern const struct csv_table csv_steps, csv_findings, csv_endings, csv_warnings, csv_metadata,
    csv_settings;
extern const struct csv_table csv_regions, csv_mpi, csv_pmix, csv_region_calls, csv_message_sizes;
extern const struct csv_table csv_loops, csv_loop_series, csv_openmp_threads;
extern const struct csv_table csv_functions, csv_call_paths, csv_callers, csv_source_lines,
    csv_counters, csv_roofline;
extern const struct csv_table csv_gpu, csv_gpu_totals, csv_gpu_calls, csv_gpu_streams,
    csv_gpu_devices;
extern const struct csv_table csv_ranks, csv_rank_regions, csv_rank_calls, csv_rank_gpu_devices,
    csv_peers, csv_timeline, csv_series, csv_threads, csv_communicators;

/* Writes the cell of the column "step". Returns the writer for the rest of the row. */
struct csv *sheet_start_row(struct sheet *sheet);

/* The names down to one of the tree's rows, with / between; nothing for NOT_KNOWN. A / or a \ in a
 * name gets a \ in front, and an empty name is \0. */
void sheet_path(struct sheet *sheet, int64_t row);

/* All of them, as in "0-3,7". */
void sheet_ranks(struct sheet *sheet, const struct rank_set *set);

#define SPREAD_COLUMNS(of) of "_sum_s," of "_min_s," of "_mean_s," of "_max_s," of "_max_rank"
void sheet_spread(struct sheet *sheet, const struct spread *spread, bool was_measured);

#define TIMES_COLUMNS "calls," SPREAD_COLUMNS("time") ",shortest_s,longest_s"
void sheet_times(struct sheet *sheet, const struct merged_row *row);

/* Empty but for an MPI call. */
#define BYTES_COLUMNS "bytes_sent,bytes_received"
void sheet_bytes(struct sheet *sheet, int64_t kind, const struct tree_totals *totals);

/* Empty if the step has no GPU call: the program may have used a runtime that has no back end. */
void sheet_gpu_call_time(struct sheet *sheet, double seconds);

#endif
