/* Writes one rank's tracks as an archive's locations, with its exchanges inside their calls. */
#ifndef EXPORT_OTF2_LOCATIONS_H
#define EXPORT_OTF2_LOCATIONS_H

#include "export/otf2/points.h"
#include "export/rank.h"
#include "model/tree.h"
#include "sources/waits/clocks/clocks.h"

/* What the ranks of an archive share. The tables are of its definitions, and own their text. */
struct archive_writing {
    const struct archive_library *library;
    struct archive *archive;
    struct partners *partners;
    struct table processes, locations, regions;
    struct table region_keys; /* of tree_key, row for row with the regions */
    struct tree_index region_index;
    int64_t begin_ns, end_ns;
    struct point_counts counts;
};

void archive_writing_init(struct archive_writing *writing, const struct archive_library *library);
void archive_writing_destroy(struct archive_writing *writing);

/* A rank whose process is defined already. */
struct archive_rank {
    const char *path;
    const struct profile *profile;
    uint32_t place;
    const struct clock_map *map;
    int64_t shift_ns; /* added to aligned times */
};

/* The rank has a main thread afterwards, even on failure. */
int locations_write(struct archive_writing *writing, const struct archive_rank *archived,
                    struct rank_outcome *outcome, struct error *error);

#endif
