#include "analysis/rank_bins.h"

struct rank_bins rank_bins_of(int64_t first, int64_t last, size_t most)
{
    int64_t width = 1;
    while (last / width - first / width >= (int64_t)most)
        width *= 2;
    return (struct rank_bins){first, last, width, (size_t)(last / width - first / width + 1)};
}

struct rank_bins step_bins(const struct profile *step, size_t most)
{
    int64_t first = 0, last = profile_launch(step)->ranks - 1;
    while (first < last && !step_selects_rank(step, first))
        first++;
    while (first < last && !step_selects_rank(step, last))
        last--;
    return rank_bins_of(first, last, most);
}

int64_t rank_bin_start(const struct rank_bins *bins, size_t bin)
{
    return bin ? (bins->first / bins->width + (int64_t)bin) * bins->width : bins->first;
}

int64_t rank_bin_size(const struct rank_bins *bins, size_t bin)
{
    int64_t end = bin + 1 < bins->count ? rank_bin_start(bins, bin + 1) : bins->last + 1;
    return end - rank_bin_start(bins, bin);
}

int64_t rank_bin_selected(const struct profile *step, const struct rank_bins *bins, size_t bin)
{
    int64_t start = rank_bin_start(bins, bin), count = 0;
    for (int64_t i = rank_bin_size(bins, bin); i--;)
        count += step_selects_rank(step, start + i);
    return count;
}
