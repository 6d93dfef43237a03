/* A time split together with its course: that of a thread, of a process or of a rank. Times are
 * seconds on the monotonic clock. */
#ifndef SOURCES_SPLIT_LANE_H
#define SOURCES_SPLIT_LANE_H

#include "model/split.h"

enum {
    LANE_BINS = 128
};

/* A bit for each part. */
#define PART_BIT(part) (1U << (part))
#define RUNNING_PARTS (PART_BIT(SPLIT_PROGRAM) | PART_BIT(SPLIT_KERNEL))
#define IDLE_PARTS \
    (PART_BIT(SPLIT_BLOCKED) | PART_BIT(SPLIT_SUSPENDED) | PART_BIT(SPLIT_UNEXPLAINED))
#define ALL_PARTS (PART_BIT(SPLIT_PARTS) - 1)
#define ACTIVE_PARTS (ALL_PARTS & ~IDLE_PARTS)

/* The totals are exact. The bins are equal, and only say when. */
struct lane {
    double from, to;
    struct time_split total;
    float bins[SPLIT_PARTS][LANE_BINS];
};

static inline double lane_bin_s(const struct lane *lane)
{
    return (lane->to - lane->from) / LANE_BINS;
}

double split_sum(const struct time_split *split, unsigned parts);

/* Takes up to `amount` off those parts, in proportion, and returns how much that was. */
double split_take(struct time_split *split, unsigned parts, double amount);

/* Spreads an amount evenly over the bins of that time. The totals stay. */
void lane_spread(struct lane *lane, enum split_part part, double from, double to, double amount);

/* Adds the bins of those parts of another lane. The totals stay. */
void lane_add_bins(struct lane *lane, const struct lane *other, unsigned parts);

/* Returns what the bins have of those parts in that time. */
double lane_within(const struct lane *lane, unsigned parts, double from, double to);

/* Moves up to `amount` from some parts to another, in the totals and evenly in the bins. Returns
 * how much that was. */
double lane_move(struct lane *lane, unsigned from_parts, enum split_part to, double amount);

/* Scales each part's bins to its total. */
void lane_fit_bins(struct lane *lane);

#endif
