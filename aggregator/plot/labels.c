#include "plot/labels.h"

#include <math.h>

enum {
    DIRECTIONS = 24,
    GAP = 3,
    RING_WIDTH = 6,
    /* In points of distance. */
    COST_OF_COVERING_A_LINE = 22,
    COST_OF_CROSSING_A_LABEL = 90,
};

static const struct schema box_schema = {.row_size = sizeof(struct box)},
                           segment_schema = {.row_size = sizeof(struct segment)};

void label_space_init(struct label_space *space, struct box bounds)
{
    *space = (struct label_space){bounds, {&box_schema}, {&segment_schema}};
}

void label_space_destroy(struct label_space *space)
{
    table_clear(&space->taken);
    table_clear(&space->lines);
}

bool label_space_is_free(const struct label_space *space, struct box box)
{
    const struct box *bounds = &space->bounds;
    if (box.left < bounds->left || box.right > bounds->right || box.top < bounds->top ||
        box.bottom > bounds->bottom)
        return false;
    FOR_EACH_ROW (const struct box, other, &space->taken)
        if (box.left < other->right + 1 && other->left < box.right + 1 &&
            box.top < other->bottom + 1 && other->top < box.bottom + 1)
            return false;
    return true;
}

/* Narrows the part of a segment that lies between two bounds of one axis. */
static void clip(double from, double to, double low, double high, double part[2])
{
    if (from == to) {
        part[1] = from > low && from < high ? part[1] : -1;
        return;
    }
    double enters = (low - from) / (to - from), leaves = (high - from) / (to - from);
    part[0] = fmax(part[0], fmin(enters, leaves));
    part[1] = fmin(part[1], fmax(enters, leaves));
}

static bool crosses(const struct segment *line, const struct box *box)
{
    double part[2] = {0, 1};
    clip(line->x, line->to_x, box->left, box->right, part);
    clip(line->y, line->to_y, box->top, box->bottom, part);
    return part[0] < part[1];
}

static struct segment leader_to(double x, double y, const struct box *box)
{
    return (struct segment){x, y, fmin(fmax(x, box->left), box->right),
                            fmin(fmax(y, box->top), box->bottom)};
}

static double cost_of(const struct label_space *space, const struct segment *leader,
                      const struct box *box)
{
    double cost = hypot(leader->to_x - leader->x, leader->to_y - leader->y);
    FOR_EACH_ROW (const struct segment, line, &space->lines)
        cost += COST_OF_COVERING_A_LINE * crosses(line, box);
    FOR_EACH_ROW (const struct box, other, &space->taken)
        cost += COST_OF_CROSSING_A_LABEL * crosses(leader, other);
    return cost;
}

bool label_space_place(struct label_space *space, double x, double y, double radius, double width,
                       double height, struct box *place, struct segment *leader)
{
    double least = INFINITY, farthest = space->bounds.right - space->bounds.left;
    for (int ring = 0; ring * RING_WIDTH < fmin(least, farthest); ring++) {
        double distance = radius + GAP + ring * RING_WIDTH;
        for (int turn = 0; turn < DIRECTIONS; turn++) {
            double across = cos(2 * M_PI * turn / DIRECTIONS),
                   down = sin(2 * M_PI * turn / DIRECTIONS);
            double longer = fmax(fabs(across), fabs(down));
            double left = x + across / longer * (distance + width / 2) - width / 2;
            double top = y + down / longer * (distance + height / 2) - height / 2;
            struct box box = {left, top, left + width, top + height};
            struct segment line = leader_to(x, y, &box);
            double cost = label_space_is_free(space, box) ? cost_of(space, &line, &box) : INFINITY;
            if (cost < least) {
                least = cost;
                *place = box;
                *leader = line;
            }
        }
    }
    if (isinf(least))
        return false;
    table_append(&space->taken, place);
    table_append(&space->lines, leader);
    return true;
}
