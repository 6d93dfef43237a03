#include "sources/waits/totals.h"

#include "sources/samples/refilter.h"

#include <stdlib.h>

static int64_t whole_us(double seconds)
{
    return (whole_ns(seconds) + 500) / 1000;
}

void waits_add_up_uses(const struct table *uses, const struct table *sites,
                       const struct call_finder *calls, struct rank_waits_row *totals,
                       struct table *call_waits)
{
    totals->waits = (struct use_waits){0};
    totals->transfer_s = 0;
    FOR_EACH_ROW (const struct site_use_row, use, uses) {
        const struct use_waits *waits = &use->waits;
        if (isnan(waits->wait_s))
            continue;
        use_waits_add(&totals->waits, waits);
        totals->transfer_s += use_transfer_s(use);
        int64_t node = call_finder_node(calls, use->region, site_at(sites, use->site)->key.call);
        double own_error = fmin(fmax(waits->own_error_s / VARIANCE_UNIT_S, 0), INT32_MAX);
        if (node != NOT_KNOWN)
            *(struct call_waits_row *)table_grow(call_waits, 1) =
                (struct call_waits_row){node,
                                        whole_us(waits->wait_s),
                                        whole_us(use_transfer_s(use)),
                                        whole_us(waits->undecided_s),
                                        whole_us(waits->late_receiver_s),
                                        whole_us(waits->shared_error_s),
                                        (int64_t)ceil(own_error * own_error)};
    }
}

struct rank_waits_row *waits_of_rank(const struct profile *step, int64_t rank)
{
    const struct table *rows = rank_waits_table(step);
    return rows->count
               ? bsearch(&rank, rows->rows, rows->count, rows->schema->row_size, compare_integers)
               : NULL;
}

struct refiltering {
    struct profile *step;
    struct call_finder calls;
    size_t folded_rows;
};

static void add_filtered_rank(void *context, const struct profile *whole, struct table *uses)
{
    struct refiltering *r = context;
    struct table *call_waits = call_waits_table(r->step);
    struct rank_waits_row *totals =
        uses->count ? waits_of_rank(r->step, row_rank(uses->rows)) : NULL;
    if (totals)
        waits_add_up_uses(uses, sites_table(whole), &r->calls, totals, call_waits);
    if (call_waits->count > 2 * r->folded_rows + 4096) {
        table_add_counts(call_waits);
        r->folded_rows = call_waits->count;
    }
}

/* The selected rows of ranks have been copied, with the totals of the whole run. */
int waits_filter(const struct narrowing *n, struct error *error)
{
    if (!rank_waits_table(n->step)->count)
        return 0;
    FOR_EACH_ROW (struct rank_waits_row, row, rank_waits_table(n->step))
        *row = (struct rank_waits_row){row->rank, row->method, .ideal_s = row->ideal_s,
                                       .sampled_wait_s =
                                           n->has_all_regions ? row->sampled_wait_s : NAN,
                                       .path_s = n->has_all_regions ? row->path_s : NAN};
    FOR_EACH_ROW (const struct rank_cause_row, cause, rank_causes_table(n->step)) {
        struct rank_waits_row *totals = waits_of_rank(n->step, cause->rank);
        if (totals)
            waits_add_cause(totals, cause);
    }
    struct refiltering r = {n->step};
    call_finder_create(&r.calls, &n->step->tree);
    int result = refilter_ranks(n, site_uses_table(n->whole), offsetof(struct site_use_row, region),
                                add_filtered_rank, &r, error);
    table_add_counts(call_waits_table(n->step));
    call_finder_destroy(&r.calls);
    return result;
}
