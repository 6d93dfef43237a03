#include "sources/split/views/heat_map.h"

#include "analysis/efficiency.h"
#include "analysis/time_split.h"
#include "model/rank_tables.h"

#include <math.h>
#include <stdlib.h>

enum {
    RANKS_AT_A_TIME = 1 << 15
};

struct extent {
    bool is_of_mpi; /* whose timeline has only the ranks that used it, and no pauses */
    double first_start, last_start, first_end, last_end; /* by their clocks */
    double longest_s;
};

struct painting {
    struct heat_map *map;
    double origin_unix_s;
    int64_t last_rank; /* that was painted */
    double *starts_s;  /* of the ranks in hand, by rank modulo RANKS_AT_A_TIME */
};

static void widen_extent(const struct table *rows, void *context)
{
    struct extent *extent = context;
    FOR_EACH_ROW (const struct rank_row, rank, rows) {
        if (extent->is_of_mpi && !rank->uses_mpi)
            continue;
        double recorded_s = rank->elapsed_s - (extent->is_of_mpi ? fmax(rank->paused_s, 0) : 0);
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

struct slice {
    double from_s, length_s;
    enum split_part part;
    double part_s;
    bool is_first; /* of the rank's parts at this time, so the rank is not counted yet */
};

/* Spreads a slice over the columns that it overlaps. The last takes whatever lies beyond it. */
static void paint(struct heat_row *row, double column_s, struct slice slice)
{
    double from_s = slice.from_s, until_s = from_s + slice.length_s;
    double share = fmin(fmax(slice.part_s / slice.length_s, 0), 1);
    for (int column = (int)fmin(from_s / column_s, HEAT_COLUMNS - 1); from_s < until_s; column++) {
        double edge_s =
            column < HEAT_COLUMNS - 1 ? fmin((column + 1) * column_s, until_s) : until_s;
        double overlap_s = fmax(edge_s - from_s, 0);
        row->cells[column].running_s += slice.is_first ? overlap_s : 0;
        row->cells[column].split.s[slice.part] += overlap_s * share;
        from_s = fmax(from_s, edge_s);
    }
}

static void paint_splits(const struct table *rows, void *context)
{
    struct painting *painting = context;
    const struct heat_map *map = painting->map;
    FOR_EACH_ROW (const struct split_timeline_row, timeline, rows) {
        double start_s = painting->starts_s[timeline->rank % RANKS_AT_A_TIME];
        double bin_s = timeline->span_s / SPLIT_BINS;
        if (!isfinite(start_s + timeline->span_s) || bin_s <= 0)
            continue;
        struct heat_row *row = &map->rows[rank_bin(&map->bins, timeline->rank)];
        bool is_first = timeline->rank != painting->last_rank;
        painting->last_rank = timeline->rank;
        row->timelines += is_first;
        for (int i = 0; i < SPLIT_BINS; i++)
            paint(row, map->span_s / HEAT_COLUMNS,
                  (struct slice){start_s + i * bin_s, bin_s, (enum split_part)timeline->part,
                                 timeline->s[i], is_first});
    }
}

static void paint_mpi(const struct table *rows, void *context)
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
            paint(row, map->span_s / HEAT_COLUMNS,
                  (struct slice){start_s + i * timeline->bin_s,
                                 fmin(timeline->bin_s, timeline->span_s - i * timeline->bin_s),
                                 SPLIT_COMMUNICATION, timeline->mpi_s[i], true});
    }
}

int heat_map_create(const struct profile *step, size_t most_bins, struct heat_map *map,
                    struct error *error)
{
    *map = (struct heat_map){.bins = step_bins(step, most_bins)};
    map->rows = xcalloc(map->bins.count, sizeof *map->rows);
    const struct table *splits = split_timeline_table(step);
    struct extent extent = {!splits->count && !splits->rows_in_file, NAN, NAN, NAN, NAN, NAN};
    if (step_scan(step, &step->ranks, map->bins.first, map->bins.last, widen_extent, &extent,
                  error) < 0)
        return -1;
    map->shares_clock = extent.last_start <= extent.first_end;
    map->span_s = map->shares_clock ? extent.last_end - extent.first_start : extent.longest_s;
    if (!isfinite(map->span_s) || map->span_s < 1e-9)
        return 0;

    struct painting painting = {map, extent.first_start, NOT_KNOWN,
                                xcalloc(RANKS_AT_A_TIME, sizeof(double))};
    int result = 0;
    for (int64_t first = map->bins.first; result == 0 && first <= map->bins.last;
         first += RANKS_AT_A_TIME) {
        int64_t last = first + RANKS_AT_A_TIME - 1;
        last = last < map->bins.last ? last : map->bins.last;
        if (map->shares_clock)
            result = step_scan(step, &step->ranks, first, last, note_starts, &painting, error);
        if (result == 0)
            result = step_scan(step, extent.is_of_mpi ? &step->timeline : splits, first, last,
                               extent.is_of_mpi ? paint_mpi : paint_splits, &painting, error);
    }
    free(painting.starts_s);
    return result;
}

void heat_map_destroy(struct heat_map *map)
{
    free(map->rows);
}

double heat_cell_share(const struct heat_cell *cell, enum split_part part)
{
    return share_of(part == SPLIT_UNEXPLAINED ? cell->running_s - split_total_s(&cell->split)
                                              : cell->split.s[part],
                    cell->running_s);
}
