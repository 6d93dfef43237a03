#include "analysis/heat_map.h"

#include "model/rank_tables.h"

#include <math.h>
#include <stdlib.h>

enum {
    RANKS_AT_A_TIME = 1 << 15
};

/* Of the ranks that used MPI. */
struct extent {
    double first_start, last_start, first_end, last_end; /* by their clocks */
    double longest_s;
};

struct painting {
    struct heat_map *map;
    double origin_unix_s;
    double *starts_s; /* of the ranks in hand, by rank modulo RANKS_AT_A_TIME */
};

static void widen_extent(const struct table *rows, void *context)
{
    struct extent *extent = context;
    FOR_EACH_ROW (const struct rank_row, rank, rows) {
        if (!rank->uses_mpi)
            continue;
        double recorded_s = rank->elapsed_s - fmax(rank->paused_s, 0);
        extent->first_start = fmin(extent->first_start, rank->start_unix_s);
        extent->last_start = fmax(extent->last_start, rank->start_unix_s);
        extent->first_end = fmin(extent->first_end, rank->start_unix_s + rank->elapsed_s);
        extent->last_end = fmax(extent->last_end, rank->start_unix_s + recorded_s);
        extent->longest_s = fmax(extent->longest_s, recorded_s);
    }
}

static void note_starts(const struct table *rows, void *context)
{
    struct painting *painting = context;
    FOR_EACH_ROW (const struct rank_row, rank, rows)
        painting->starts_s[rank->rank % RANKS_AT_A_TIME] =
            fmax(rank->start_unix_s - painting->origin_unix_s, 0);
}

/* Spreads a slice over the columns that it overlaps. The last takes whatever lies beyond it. */
static void paint(struct heat_row *row, double column_s, double from_s, double length_s,
                  double mpi_s)
{
    double until_s = from_s + length_s, share = fmin(fmax(mpi_s / length_s, 0), 1);
    for (int column = (int)fmin(from_s / column_s, HEAT_COLUMNS - 1); from_s < until_s; column++) {
        double edge_s =
            column < HEAT_COLUMNS - 1 ? fmin((column + 1) * column_s, until_s) : until_s;
        double overlap_s = fmax(edge_s - from_s, 0);
        row->cells[column].running_s += overlap_s;
        row->cells[column].mpi_s += overlap_s * share;
        from_s = fmax(from_s, edge_s);
    }
}

static void paint_timelines(const struct table *rows, void *context)
{
    const struct painting *painting = context;
    const struct heat_map *map = painting->map;
    FOR_EACH_ROW (const struct timeline_row, timeline, rows) {
        double start_s =
            painting->starts_s[timeline->rank % RANKS_AT_A_TIME] + fmax(timeline->offset_s, 0);
        if (!isfinite(start_s + timeline->span_s + timeline->bin_s) || timeline->bin_s <= 0)
            continue;
        struct heat_row *row = &map->rows[rank_bin(&map->bins, timeline->rank)];
        row->timelines++;
        for (int i = 0; i < TIMELINE_BINS && i * timeline->bin_s < timeline->span_s; i++)
            paint(row, map->span_s / HEAT_COLUMNS, start_s + i * timeline->bin_s,
                  fmin(timeline->bin_s, timeline->span_s - i * timeline->bin_s),
                  timeline->mpi_s[i]);
    }
}

int heat_map_create(const struct profile *step, size_t most_bins, struct heat_map *map,
                    struct error *error)
{
    *map = (struct heat_map){.bins = step_bins(step, most_bins)};
    map->rows = xcalloc(map->bins.count, sizeof *map->rows);
    struct extent extent = {NAN, NAN, NAN, NAN, NAN};
    if (step_scan(step, &step->ranks, map->bins.first, map->bins.last, widen_extent, &extent,
                  error) < 0)
        return -1;
    map->shares_clock = extent.last_start <= extent.first_end;
    map->span_s = map->shares_clock ? extent.last_end - extent.first_start : extent.longest_s;
    if (!isfinite(map->span_s) || map->span_s < 1e-9)
        return 0;

    struct painting painting = {map, extent.first_start, xcalloc(RANKS_AT_A_TIME, sizeof(double))};
    int result = 0;
    for (int64_t first = map->bins.first; result == 0 && first <= map->bins.last;
         first += RANKS_AT_A_TIME) {
        int64_t last = first + RANKS_AT_A_TIME - 1;
        last = last < map->bins.last ? last : map->bins.last;
        if (map->shares_clock)
            result = step_scan(step, &step->ranks, first, last, note_starts, &painting, error);
        if (result == 0)
            result =
                step_scan(step, &step->timeline, first, last, paint_timelines, &painting, error);
    }
    free(painting.starts_s);
    return result;
}

void heat_map_destroy(struct heat_map *map)
{
    free(map->rows);
}

double heat_cell_share(const struct heat_cell *cell)
{
    return cell->running_s > 0 ? cell->mpi_s / cell->running_s : NAN;
}
