#include "sources/samples/refilter.h"

#include <string.h>

struct refilter {
    const struct narrowing *narrowing;
    size_t region_at;
    refiltered_rank *add;
    void *merge;
    struct table of_rank;
};

static void finish_rank(struct refilter *r)
{
    r->add(r->merge, r->narrowing->whole, &r->of_rank);
    table_clear(&r->of_rank);
}

static void take_row(const void *row, void *context)
{
    struct refilter *r = context;
    if (r->of_rank.count && row_rank(r->of_rank.rows) != row_rank(row))
        finish_rank(r);
    int64_t region;
    memcpy(&region, (const char *)row + r->region_at, sizeof region);
    if (narrowing_keeps(r->narrowing, &region))
        memcpy((char *)table_append(&r->of_rank, row) + r->region_at, &region, sizeof region);
}

int refilter_ranks(const struct narrowing *narrowing, const struct table *table, size_t region_at,
                   refiltered_rank *add, void *merge, struct error *error)
{
    struct refilter r = {narrowing, region_at, add, merge, {table->schema}};
    int result = step_scan_ranks(narrowing->whole, table, narrowing->ranks, take_row, &r, error);
    finish_rank(&r);
    return result;
}
