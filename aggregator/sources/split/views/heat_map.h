/* The ranks' timelines on one axis: the split of each slice of time for a bin of ranks. A step
 * that has no split over time, as in format 5, has its time in MPI. */
#ifndef SOURCES_SPLIT_VIEWS_HEAT_MAP_H
#define SOURCES_SPLIT_VIEWS_HEAT_MAP_H

#include "analysis/rank_bins.h"
#include "sources/split/tables.h"
#include "util/error.h"

enum {
    HEAT_COLUMNS = SPLIT_BINS
};

/* Sums over the bin's ranks. A rank adds nothing before its start or after its end. */
struct heat_cell {
    double running_s;
    struct time_split split; /* without the unexplained rest */
};

struct heat_row {
    int64_t timelines; /* how many of its ranks have one */
    struct heat_cell cells[HEAT_COLUMNS];
};

struct heat_map {
    struct rank_bins bins;
    struct heat_row *rows;
    double span_s; /* of all columns */
    /* Time 0 is the first rank's start. If by their clocks some ranks never ran together, the
     * clocks are taken to be wrong, and it is each rank's own start. */
    bool shares_clock;
};

/* It reads the ranks' rows in bounded memory. Destroy the result even if this fails. */
int heat_map_create(const struct profile *step, size_t most_bins, struct heat_map *map,
                    struct error *error);
void heat_map_destroy(struct heat_map *map);

/* From 0 to 1; NaN where no rank was running. */
double heat_cell_share(const struct heat_cell *cell, enum split_part part);

#endif
