/* Merges ranks' call sites. As with merge/partial.h, the order makes no difference. */
#include "model/merging.h"
#include "model/spread.h"
#include "sources/samples/refilter.h"
#include "sources/sites/tables.h"
#include "util/alloc.h"

#include <stdlib.h>

struct site_merge {
    struct profile *step;
    struct site_index sites;
    int64_t *repointed; /* for each row of the sites that `repoint` is given */
};

static void add_waits(struct site_waits *sum, const struct site_waits *more)
{
    if (!more->ranks)
        return;
    spread_add(&sum->wait, &more->wait, !sum->ranks);
    spread_add(&sum->transfer, &more->transfer, !sum->ranks);
    sum->late_receiver_ns += more->late_receiver_ns;
    sum->shared_error_ns += more->shared_error_ns;
    sum->own_variance += more->own_variance;
    sum->ranks += more->ranks;
}

/* Of one rank's uses of one site. */
static void set_waits(struct site_waits *waits, const struct site_use_row *uses, size_t count)
{
    int64_t wait_ns = 0, transfer_ns = 0;
    for (const struct site_use_row *use = uses; use < uses + count; use++) {
        if (isnan(use->waits.wait_s))
            continue;
        __int128 own_error_us = whole_ns(use->waits.own_error_s) / 1000;
        int64_t waited_ns = whole_ns(use->waits.wait_s);
        int64_t rest_ns = whole_ns(use->time_s) - waited_ns;
        int64_t undecided_ns = whole_ns(use->waits.undecided_s);
        waits->ranks = 1;
        wait_ns = add_counts(wait_ns, waited_ns);
        transfer_ns = add_counts(transfer_ns, rest_ns > undecided_ns ? rest_ns - undecided_ns : 0);
        waits->late_receiver_ns += whole_ns(use->waits.late_receiver_s);
        waits->shared_error_ns += whole_ns(use->waits.shared_error_s);
        waits->own_variance += own_error_us * own_error_us;
    }
    spread_add_ns(&waits->wait, wait_ns, uses->rank, true);
    spread_add_ns(&waits->transfer, transfer_ns, uses->rank, true);
}

static void finish_waits(struct site_row *site, int64_t measured_ranks)
{
    struct site_waits *waits = &site->waits;
    if (!waits->ranks) {
        const struct spread unknown = {NAN, NAN, NAN, NAN, NOT_KNOWN};
        *waits = (struct site_waits){0, unknown, unknown, NAN, NAN, NAN, NAN};
        return;
    }
    spread_finish(&waits->wait, waits->ranks, measured_ranks);
    spread_finish(&waits->transfer, waits->ranks, measured_ranks);
    waits->undecided_s =
        fmax((double)(site->time.sum_ns - waits->wait.sum_ns - waits->transfer.sum_ns) / 1e9, 0);
    waits->late_receiver_s = (double)waits->late_receiver_ns / 1e9;
    waits->shared_error_s = (double)waits->shared_error_ns / 1e9;
    waits->own_error_s = sqrt((double)waits->own_variance) / 1e6;
}

static void add_figures(struct site_row *sum, const struct site_row *more)
{
    add_waits(&sum->waits, &more->waits);
    spread_add(&sum->time, &more->time, !sum->ranks);
    if (more->open_ranks > 0 && (!sum->open_ranks || more->first_open_rank < sum->first_open_rank))
        sum->first_open_rank = more->first_open_rank;
    sum->open_ranks = add_counts(sum->open_ranks, more->open_ranks);
    sum->calls = add_counts(sum->calls, more->calls);
    sum->bytes_sent = add_counts(sum->bytes_sent, more->bytes_sent);
    sum->ranks = add_counts(sum->ranks, more->ranks);
}

/* Adds all of one rank's `uses`, which refer to `own`, and makes them refer to the step. Those of
 * one site lie together. */
static void add_rank(struct site_merge *merge, const struct table *own, struct table *uses)
{
    struct site_use_row *rows = uses->rows;
    for (size_t next = 0; next < uses->count;) {
        int64_t site = rows[next].site, time_ns = 0;
        size_t first = next;
        int64_t at = site_index_row(&merge->sites, &site_at(own, site)->key);
        struct site_row more = {.ranks = 1, .first_open_rank = rows->rank};
        for (; next < uses->count && rows[next].site == site; next++) {
            more.calls = add_counts(more.calls, rows[next].calls);
            more.bytes_sent = add_counts(more.bytes_sent, rows[next].bytes_sent);
            more.open_ranks |= rows[next].is_open != 0;
            time_ns = add_counts(time_ns, whole_ns(rows[next].time_s));
            rows[next].site = at;
        }
        spread_add_ns(&more.time, time_ns, rows->rank, true);
        set_waits(&more.waits, rows + first, next - first);
        add_figures(site_at(merge->sites.rows, at), &more);
    }
}

static void renumber(struct table *uses, const int64_t *new_rows)
{
    FOR_EACH_ROW (struct site_use_row, row, uses)
        row->site = new_rows[row->site];
}

static void add_step(struct site_merge *merge, const struct profile *more)
{
    const struct table *sites = sites_table(more);
    int64_t *new_rows = xcalloc(sites->count, sizeof *new_rows);
    for (int64_t i = 0; i < (int64_t)sites->count; i++) {
        new_rows[i] = site_index_row(&merge->sites, &site_at(sites, i)->key);
        add_figures(site_at(merge->sites.rows, new_rows[i]), site_at(sites, i));
    }
    renumber(site_uses_table(more), new_rows);
    free(new_rows);
}

static void add(void *merge, struct profile *more)
{
    if (profile_is_step(more)) {
        add_step(merge, more);
        return;
    }
    FOR_EACH_ROW (struct site_use_row, use, site_uses_table(more))
        if (!use->has_waits)
            use->waits = WAITS_NOT_KNOWN;
    add_rank(merge, sites_table(more), site_uses_table(more));
}

static int64_t measured_ranks(const struct profile *step)
{
    int64_t count = 0;
    FOR_EACH_ROW (const struct rank_row, row, &step->ranks)
        count += row->instrumented != 0;
    return count;
}

/* Returns where each row of `own` lies in `sorted`, which has them all. Free it. */
static int64_t *find_rows(const struct table *own, const struct table *sorted)
{
    int64_t *new_rows = xcalloc(own->count, sizeof *new_rows);
    for (size_t i = 0; i < own->count; i++) {
        const struct site_row *row =
            bsearch(table_row(own, i), sorted->rows, sorted->count, sizeof *row, site_compare_keys);
        new_rows[i] = row ? row - site_at(sorted, 0) : 0;
    }
    return new_rows;
}

static void finish_sites(struct profile *step)
{
    int64_t ranks = measured_ranks(step);
    FOR_EACH_ROW (struct site_row, site, sites_table(step)) {
        spread_finish(&site->time, site->ranks, ranks);
        finish_waits(site, ranks);
        site->first_open_rank = site->open_ranks ? site->first_open_rank : NOT_KNOWN;
    }
}

static void finish(void *context)
{
    struct site_merge *merge = context;
    struct table *sites = merge->sites.rows, unsorted = {sites->schema};
    table_copy(&unsorted, sites);
    site_index_destroy(&merge->sites);
    table_sort(sites, site_compare_keys);
    int64_t *new_rows = find_rows(&unsorted, sites);
    renumber(site_uses_table(merge->step), new_rows);
    free(new_rows);
    table_clear(&unsorted);
    finish_sites(merge->step);
}

static void repoint(void *context, const struct profile *from, struct profile *rows)
{
    struct site_merge *merge = context;
    if (!site_uses_table(rows)->count)
        return;
    if (!merge->repointed)
        merge->repointed = find_rows(sites_table(from), merge->sites.rows);
    renumber(site_uses_table(rows), merge->repointed);
}

static void *create(struct profile *step)
{
    struct site_merge *merge = xcalloc(1, sizeof *merge);
    *merge = (struct site_merge){step, {sites_table(step)}};
    return merge;
}

static void destroy(void *context)
{
    struct site_merge *merge = context;
    site_index_destroy(&merge->sites);
    free(merge->repointed);
    free(merge);
}

static void add_filtered_rank(void *merge, const struct profile *whole, struct table *rows)
{
    add_rank(merge, sites_table(whole), rows);
}

/* The selected rows are merged again. Every site keeps its row, even if no selected rank used it,
 * so that the uses need no change. */
static int filter(const struct narrowing *n, struct error *error)
{
    struct site_merge *merge = create(n->step);
    FOR_EACH_ROW (const struct site_row, site, sites_table(n->whole))
        table_append(sites_table(n->step), &(struct site_row){site->key});
    int result = refilter_ranks(n, site_uses_table(n->whole), offsetof(struct site_use_row, region),
                                add_filtered_rank, merge, error);
    finish_sites(n->step);
    destroy(merge);
    return result;
}

static bool has_too_many(struct profile *step, bool has_all_ranks)
{
    (void)has_all_ranks;
    return sites_table(step)->count > MOST_NAMES_OF_A_SOURCE;
}

static void weigh(const struct profile *rank, struct table *names)
{
    FOR_EACH_ROW (const struct site_use_row, use, site_uses_table(rank))
        table_append(names,
                     &(struct weighed_name){site_hash(&site_at(sites_table(rank), use->site)->key),
                                            whole_ns(use->time_s), use->is_open});
}

static void keep(struct profile *rank, const struct heaviest *heaviest)
{
    struct table all = *sites_table(rank);
    *sites_table(rank) = (struct table){all.schema};
    struct site_index kept = {sites_table(rank)};
    FOR_EACH_ROW (struct site_use_row, use, site_uses_table(rank)) {
        struct site_key key = site_at(&all, use->site)->key;
        if (!heaviest_keeps(heaviest, &sites_source, site_hash(&key)))
            key = site_of_others(key.kind, key.call);
        use->site = site_index_row(&kept, &key);
    }
    site_index_destroy(&kept);
    table_clear(&all);
}

static const struct name_limit limit = {has_too_many, weigh, keep};
static const struct merger merger = {create, destroy, add, finish, repoint};
const struct source_merging sites_merging = {&merger, .filter = filter, .name_limit = &limit};
