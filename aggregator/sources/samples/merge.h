/* Merges ranks' call paths, and keeps the spread over ranks of every path, caller, function and
 * line. As with merge/partial.h, the order makes no difference. */
#ifndef SOURCES_SAMPLES_MERGE_H
#define SOURCES_SAMPLES_MERGE_H

#include "sources/samples/tables.h"

/* One rank's figures for the rows of one table, until they are added. */
struct pending {
    struct rank_share *shares; /* for each row */
    size_t capacity;
    struct table touched;
};

struct sample_merge {
    struct call_paths *step;
    struct tree_index symbols;
    struct path_index paths, callers, lines;
    struct pending of_symbols, of_paths, of_callers, of_lines;
};

void sample_merge_init(struct sample_merge *merge, struct call_paths *step);
void sample_merge_destroy(struct sample_merge *merge);

/* Adds all of one rank's `samples`, which refer to `own`, and makes them refer to the step. */
void sample_merge_rank(struct sample_merge *merge, const struct call_paths *own,
                       struct table *samples);

/* Adds another merge that is not finished. Its `samples` are changed likewise. */
void sample_merge_step(struct sample_merge *merge, const struct call_paths *other,
                       struct table *samples);

/* Puts rows in their fixed order, which `samples` follow, and computes the statistics. */
void sample_merge_finish(struct sample_merge *merge, struct table *samples, int64_t sampled_ranks);

/* Where the rows of some call paths are in others. Each is found on first use. */
struct path_map {
    const struct call_paths *from;
    struct sample_merge *to;
    int64_t *symbols, *paths; /* each plus one, or 0 */
};

void path_map_init(struct path_map *map, const struct call_paths *from, struct sample_merge *to);
void path_map_apply(struct path_map *map, struct table *samples);
void path_map_destroy(struct path_map *map);

#endif
