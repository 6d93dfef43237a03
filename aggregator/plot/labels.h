/* Finds places for labels: near what they name, and clear of each other. */
#ifndef PLOT_LABELS_H
#define PLOT_LABELS_H

#include "model/table.h"

struct box {
    double left, top, right, bottom;
};

struct segment {
    double x, y, to_x, to_y;
};

struct label_space {
    struct box bounds;
    struct table taken; /* boxes that no label may touch */
    struct table lines; /* segments that one should not */
};

void label_space_init(struct label_space *space, struct box bounds);
void label_space_destroy(struct label_space *space);

bool label_space_is_free(const struct label_space *space, struct box box);

/* Takes a place for a label of that size, whose mark has `radius` at (x, y). Sets `*leader` to the
 * line between the two. Returns false if there is none. */
bool label_space_place(struct label_space *space, double x, double y, double radius, double width,
                       double height, struct box *place, struct segment *leader);

#endif
