#include "sources/waits/totals.h"

#include "journal/call_classes.h"
#include "sources/samples/refilter.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

enum unfound_time unfound_time_of(const struct site_key *site)
{
    if (site->kind != SITE_OF_MPI)
        return IS_NEITHER;
    struct call_meaning call = call_meaning(site->call);
    if (call.family == FAMILY_LIFETIME || call.family == FAMILY_FILE)
        return IS_NEITHER;
    bool returns_at_once = call.form != FORM_BLOCKING || call.class == CALL_LOCAL ||
                           call.class == CALL_BUFFERED_SEND || call.class == CALL_START ||
                           call.class == CALL_REMOTE_ACCESS;
    return returns_at_once ? IS_TRANSFER : IS_UNDECIDED;
}

void call_finder_create(struct call_finder *finder, const struct table *tree)
{
    int64_t *links = xreallocarray(NULL, 2 * tree->count + 1, sizeof *links);
    *finder = (struct call_finder){tree, links, links + tree->count + 1};
    for (size_t i = 0; i <= tree->count; i++)
        finder->first[i] = NOT_KNOWN;
    for (size_t i = 0; i < tree->count; i++) {
        const struct tree_key *key = table_row(tree, i);
        if (key->kind != KIND_MPI)
            continue;
        finder->next[i] = finder->first[key->parent + 1];
        finder->first[key->parent + 1] = (int64_t)i;
    }
}

void call_finder_destroy(struct call_finder *finder)
{
    free(finder->first);
}

int64_t call_finder_node(const struct call_finder *finder, int64_t region, const char *call)
{
    int64_t at = finder->first[region + 1];
    while (at != NOT_KNOWN &&
           strcmp(((const struct tree_key *)table_row(finder->tree, (size_t)at))->name, call) != 0)
        at = finder->next[at];
    return at;
}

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
