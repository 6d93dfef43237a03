#include "sources/gpu/tables.h"

#include "model/columns.h"

#include <math.h>
#include <string.h>

/* clang-format off */
#define ROW struct duration_row
static const struct column duration_columns[] = {
    NODE(node), KEY(from_ns, "ns"), INTEGER(operations),
};
const struct schema duration_schema = SCHEMA_OF(ROW, duration_columns);
#undef ROW

#define ROW struct stream_row
static const struct column stream_columns[] = {
    NODE(node), TEXT(backend), INTEGER(device), INTEGER(stream), INTEGER(calls),
    BYTES(bytes), BYTES(least_bytes), BYTES(most_bytes),
    SECONDS(time_s), SECONDS(shortest_s), SECONDS(longest_s), SECONDS(stddev_s),
};
const struct schema stream_schema = SCHEMA_OF(ROW, stream_columns);
#undef ROW

#define ROW struct device_row
static const struct column device_columns[] = {
    INTEGER(rank), TEXT(backend), INTEGER(device), TEXT(id), TEXT(model), INTEGER(allotted),
    INTEGER(operations), SECONDS(busy_s), SECONDS(kernel_s), SECONDS(window_busy_s),
    SECONDS(window_kernel_s),
};
const struct schema device_schema = SCHEMA_OF(ROW, device_columns);
#undef ROW
/* clang-format on */

bool rows_are_of_operations(const struct profile *profile, const struct table *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        const int64_t *node = table_row(rows, i);
        const struct tree_key *key = table_row(&profile->tree, (size_t)*node);
        if (!kind_runs_on_device(key->kind))
            return false;
    }
    return true;
}

/* A row from a file has only its stored figures. */
static struct moments moments_of_row(const struct stream_row *row)
{
    return row->moments.count ? row->moments : moments_of(row->calls, row->time_s, row->stddev_s);
}

void stream_add(struct stream_row *row, const struct stream_row *more)
{
    struct moments sum = moments_of_row(row), added = moments_of_row(more);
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

    moments_add(&sum, &added);
    row->moments = sum;
    row->time_s = (double)sum.sum_ns / 1e9;
    row->stddev_s = moments_stddev_s(&sum);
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
