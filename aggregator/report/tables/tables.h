/* The views that every step has, and the list of all views. */
#ifndef REPORT_TABLES_TABLES_H
#define REPORT_TABLES_TABLES_H

#include "view/source.h"

extern const struct view steps_view, findings_view, endings_view, warnings_view, metadata_view,
    settings_view, time_split_view;
extern const struct view regions_view, mpi_view, pmix_view, region_calls_view, message_sizes_view;
extern const struct view ranks_view, rank_regions_view, rank_calls_view, peers_view, timeline_view,
    threads_view, communicators_view;

/* Those above, and then the sources'. Each returns NULL past the last. */
const struct view *view_at(size_t index);
const struct view *source_view_at(size_t index);

/* Defines NAME_of, for the `table` of a view. */
#define CORE_TABLE(name)                                       \
    static struct table *name##_of(const struct profile *step) \
    {                                                          \
        return (struct table *)&step->name;                    \
    }

/* The step's "time_split" in the JSON report. */
json_t *json_of_split_stats(const struct split_stats *split);

/* The tree of regions, as a table of the text report. */
void print_regions(FILE *out, struct sheet *sheet);

/* Those that the sources have for a merged_row. */
view_columns sources_region_columns;

/* "bytes_sent" and "bytes_received" of tree_totals; not measured with NULL. */
view_columns bytes_columns;

/* For the page: the counts of `sizes`, as a call_summary has them, without the zeros at the end. */
json_t *json_of_buckets(const int64_t *sizes);

#endif
