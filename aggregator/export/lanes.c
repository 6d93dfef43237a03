#include "export/lanes.h"

#include "sources/samples/tables.h"
#include <stdlib.h>

enum {
    MOST_DEPTH = MOST_PATH_DEPTH,
};

struct open_lane {
    struct lane lane;
    size_t depth;
    int64_t *ends_ns;   /* of the open slices, innermost last */
    int64_t instant_ns; /* the last */
};

static void end_until(const struct lanes *lanes, struct open_lane *open, int64_t now_ns)
{
    for (; open->depth && open->ends_ns[open->depth - 1] <= now_ns; open->depth--)
        if (lanes->writer->end)
            lanes->writer->end(lanes->output, &open->lane, open->ends_ns[open->depth - 1]);
}

static void add_lane(struct lanes *lanes)
{
    /* A thread has one row of its own. Viewers show other rows of one name as one. */
    bool is_overflow = lanes->is_thread && lanes->count;
    char *name = xformat("%s%s", lanes->name, is_overflow ? ", overlapping" : "");
    lanes->items = xreallocarray(lanes->items, lanes->count + 1, sizeof *lanes->items);
    struct open_lane *open = &lanes->items[lanes->count++];
    *open = (struct open_lane){
        .lane = {lanes->process, ++*lanes->last_id, lanes->is_thread && !is_overflow, name},
        .instant_ns = NOT_KNOWN,
        .ends_ns = xreallocarray(NULL, MOST_DEPTH, sizeof *open->ends_ns),
    };
    lanes->writer->lane(lanes->output, &open->lane);
}

static bool fits(const struct open_lane *open, const struct slice *slice, bool may_nest)
{
    /* In JSON an instant takes the arrows of whatever begins with it. */
    if (!may_nest)
        return !open->depth && open->instant_ns != slice->begin_ns;
    return !open->depth || (slice->end_ns <= open->ends_ns[open->depth - 1] &&
                            (slice->end_ns == slice->begin_ns || open->depth < MOST_DEPTH));
}

bool lanes_add(struct lanes *lanes, const struct slice *slice, bool may_nest)
{
    for (size_t i = 0; i < MOST_LANES; i++) {
        if (i == lanes->count)
            add_lane(lanes);
        struct open_lane *open = &lanes->items[i];
        end_until(lanes, open, slice->begin_ns);
        if (!fits(open, slice, may_nest))
            continue;
        lanes->writer->begin(lanes->output, &open->lane, slice);
        if (slice->end_ns == slice->begin_ns)
            open->instant_ns = slice->begin_ns;
        else
            open->ends_ns[open->depth++] = slice->end_ns;
        return true;
    }
    return false;
}

void lanes_finish(struct lanes *lanes)
{
    for (size_t i = 0; i < lanes->count; i++) {
        end_until(lanes, &lanes->items[i], INT64_MAX);
        free((char *)lanes->items[i].lane.name);
        free(lanes->items[i].ends_ns);
    }
    free(lanes->items);
    lanes->items = NULL;
    lanes->count = 0;
}
