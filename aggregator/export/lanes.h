/* Lanes: spreads one track's slices, which may overlap, over rows on which they nest. */
#ifndef EXPORT_LANES_H
#define EXPORT_LANES_H

#include "export/writer.h"

enum {
    MOST_LANES = 1024,
};

/* Set the first group of fields, and leave the rest zero. */
struct lanes {
    const struct timeline_writer *writer;
    struct output *output;
    const struct process *process;
    const char *name;
    bool is_thread;
    uint32_t *last_id; /* each lane takes the next */

    struct open_lane *items;
    size_t count;
};

/* Writes a slice, which begins no earlier than the last, to the first lane that is free or, with
 * `may_nest`, whose innermost slice contains it. Returns false if no lane can take it. */
bool lanes_add(struct lanes *lanes, const struct slice *slice, bool may_nest);

/* Ends every slice that is open, and frees the lanes. */
void lanes_finish(struct lanes *lanes);

#endif
