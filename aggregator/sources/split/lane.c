#include "sources/split/lane.h"

#include <math.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares that name */
#define FOR_EACH_PART(part, parts)                 \
    for (int part = 0; part < SPLIT_PARTS; part++) \
        if (PART_BIT(part) & (parts))
/* NOLINTEND(bugprone-macro-parentheses) */

double split_sum(const struct time_split *split, unsigned parts)
{
    double sum = 0;
    FOR_EACH_PART(part, parts)
    sum += split->s[part];
    return sum;
}

double split_take(struct time_split *split, unsigned parts, double amount)
{
    double there = split_sum(split, parts), taken = fmin(amount, there);
    if (!(taken > 0))
        return 0;
    FOR_EACH_PART(part, parts)
    split->s[part] *= 1 - taken / there;
    return taken;
}

/* Where a time lies, counted in bins, and within the lane. */
static double place_of(const struct lane *lane, double time)
{
    double place = lane->to > lane->from ? (time - lane->from) / lane_bin_s(lane) : 0;
    return place > 0 ? place < LANE_BINS ? place : LANE_BINS : 0;
}

static double part_of_bin(int bin, double first, double last)
{
    return (last < bin + 1 ? last : bin + 1) - (first > bin ? first : bin);
}

void lane_spread(struct lane *lane, enum split_part part, double from, double to, double amount)
{
    if (!(amount > 0))
        return;
    double first = place_of(lane, from), last = place_of(lane, to);
    if (last <= first)
        lane->bins[part][first < LANE_BINS ? (int)first : LANE_BINS - 1] += (float)amount;
    for (int bin = (int)first; first < last && bin < last; bin++)
        lane->bins[part][bin] += (float)(amount * part_of_bin(bin, first, last) / (last - first));
}

void lane_add_bins(struct lane *lane, const struct lane *other, unsigned parts)
{
    double bin_s = lane_bin_s(other);
    FOR_EACH_PART(part, parts)
    for (int bin = 0; other->total.s[part] > 0 && bin < LANE_BINS; bin++)
        lane_spread(lane, part, other->from + bin * bin_s, other->from + (bin + 1) * bin_s,
                    other->bins[part][bin]);
}

double lane_within(const struct lane *lane, unsigned parts, double from, double to)
{
    double first = place_of(lane, from), last = place_of(lane, to), sum = 0;
    FOR_EACH_PART(part, parts)
    for (int bin = (int)first; lane->total.s[part] > 0 && first < last && bin < last; bin++)
        sum += lane->bins[part][bin] * part_of_bin(bin, first, last);
    return sum;
}

double lane_move(struct lane *lane, unsigned from_parts, enum split_part to, double amount)
{
    double there = split_sum(&lane->total, from_parts);
    double taken = split_take(&lane->total, from_parts, amount);
    lane->total.s[to] += taken;
    FOR_EACH_PART(part, from_parts)
    {
        for (int bin = 0; taken > 0 && bin < LANE_BINS; bin++) {
            float moved = lane->bins[part][bin] * (float)(taken / there);
            lane->bins[part][bin] -= moved;
            lane->bins[to][bin] += moved;
        }
    }
    return taken;
}

void lane_fit_bins(struct lane *lane)
{
    FOR_EACH_PART(part, ALL_PARTS)
    {
        float *bins = lane->bins[part];
        double sum = 0, total = lane->total.s[part];
        for (int bin = 0; bin < LANE_BINS; bin++)
            sum += bins[bin];
        for (int bin = 0; (sum > 0 || total > 0) && bin < LANE_BINS; bin++)
            bins[bin] = (float)(sum > 0 ? bins[bin] / sum * total : total / LANE_BINS);
    }
}
