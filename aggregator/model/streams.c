#include "model/streams.h"

#include <math.h>
#include <string.h>

/* A row from a file has only its stored figures. Unsigned, so that damaged ones merely wrap. */
static struct moments moments_of(const struct stream_row *row)
{
    if (row->moments.count || row->calls <= 0)
        return row->moments;
    unsigned __int128 count = (uint64_t)row->calls, sum = (uint64_t)whole_ns(row->time_s);
    double about_mean = row->stddev_s * row->stddev_s * 1e18 * (double)(row->calls - 1);
    about_mean = about_mean > 0 && about_mean < 0x1p120 ? round(about_mean) : 0;
    return (struct moments){count, sum, sum * sum / count + (unsigned __int128)about_mean};
}

void stream_add(struct stream_row *row, const struct stream_row *more)
{
    struct moments sum = moments_of(row), added = moments_of(more);
    if (!added.count)
        return;
    if (!sum.count || more->shortest_s < row->shortest_s)
        row->shortest_s = more->shortest_s;
    if (!sum.count || more->least_bytes < row->least_bytes)
        row->least_bytes = more->least_bytes;
    row->longest_s = fmax(row->longest_s, more->longest_s);
    row->most_bytes = more->most_bytes > row->most_bytes ? more->most_bytes : row->most_bytes;
    row->calls = add_counts(row->calls, more->calls);
    row->bytes = add_counts(row->bytes, more->bytes);

    sum.count += added.count;
    sum.sum_ns += added.sum_ns;
    sum.squares_ns += added.squares_ns;
    row->moments = sum;
    row->time_s = (double)sum.sum_ns / 1e9;
    unsigned __int128 of_mean = sum.sum_ns * sum.sum_ns / sum.count;
    row->stddev_s = sum.count > 1 && sum.squares_ns > of_mean
                        ? sqrt((double)(sum.squares_ns - of_mean) / (double)(sum.count - 1)) / 1e9
                        : 0;
}

static int compare_streams(const void *first, const void *second)
{
    const struct stream_row *a = first, *b = second;
    int order = a->node != b->node ? COMPARE(a->node, b->node) : strcmp(a->backend, b->backend);
    if (order)
        return order;
    return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(a->stream, b->stream);
}

static bool fold_stream(void *kept, const void *next)
{
    if (compare_streams(kept, next) != 0)
        return false;
    stream_add(kept, next);
    return true;
}

void streams_fold(struct table *streams)
{
    table_fold(streams, compare_streams, fold_stream);
}
