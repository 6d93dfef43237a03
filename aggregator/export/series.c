#include "export/series.h"

#include "sources/series/tables.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* A lane keeps its value until the next, so the last bin's end gets one too. */
static void export_metric(struct canvas *canvas, const struct process *process,
                          const struct profile *rank, double start_ns, enum metric metric)
{
    const struct time_range *range = &canvas->range;
    char *name = xformat("%s (%s)", metric_labels[metric].title, metric_labels[metric].unit);
    struct lane lane = {process, 0, false, name};
    double last = NAN, end_ns = 0;
    FOR_EACH_ROW (const struct series_row, row, series_table(rank)) {
        double value = series_shown_value(row, metric);
        double from_ns = fmax(start_ns + row->from_s * 1e9, fmax((double)range->from_ns, end_ns));
        double to_ns = fmin(start_ns + row->to_s * 1e9, fmin((double)range->to_ns, 0x1p62));
        if (!isfinite(value + start_ns) || !(from_ns < to_ns))
            continue;
        bool is_first = !lane.id;
        lane.id = is_first ? ++canvas->last_lane_id : lane.id;
        canvas->writer->value(canvas->output, &lane, is_first, (int64_t)from_ns, last = value);
        end_ns = to_ns;
    }
    if (lane.id)
        canvas->writer->value(canvas->output, &lane, false, (int64_t)end_ns, last);
    free(name);
}

void series_export(struct canvas *canvas, const struct process *process, const struct profile *rank,
                   const struct clock_map *map)
{
    int64_t start_unix_ns = whole_ns(((const struct rank_row *)rank->ranks.rows)->start_unix_s);
    double start_ns = (double)(clock_map_ns(map, start_unix_ns) - canvas->range.origin_unix_ns);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        export_metric(canvas, process, rank, start_ns, metric);
}
