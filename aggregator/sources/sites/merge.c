/* Merges ranks' call sites. As with merge/partial.h, the order makes no difference. */
#include "model/merging.h"
#include "model/spread.h"
#include "sources/sites/tables.h"
#include "util/alloc.h"

#include <stdlib.h>

enum {
    MOST_SITES_OF_A_STEP = 20000
};

struct site_merge {
    struct profile *step;
    struct site_index sites;
    int64_t *repointed; /* for each row of the sites that `repoint` is given */
};

static void add_figures(struct site_row *sum, const struct site_row *more)
{
    spread_add(&sum->time, &more->time, !sum->ranks);
    if (more->open_ranks > 0 && (!sum->open_ranks || more->first_open_rank < sum->first_open_rank))
        sum->first_open_rank = more->first_open_rank;
    sum->open_ranks = add_counts(sum->open_ranks, more->open_ranks);
    sum->calls = add_counts(sum->calls, more->calls);
    sum->bytes_sent = add_counts(sum->bytes_sent, more->bytes_sent);
    sum->ranks = add_counts(sum->ranks, more->ranks);
}

static int compare_sites_of_uses(const void *a, const void *b)
{
    return COMPARE(((const struct site_use_row *)a)->site, ((const struct site_use_row *)b)->site);
}

/* Adds all of one rank's `uses`, which refer to `own`, and makes them refer to the step. Those of
 * one site lie together. */
static void add_rank(struct site_merge *merge, const struct table *own, struct table *uses)
{
    struct site_use_row *rows = uses->rows;
    for (size_t next = 0; next < uses->count;) {
        int64_t site = rows[next].site, time_ns = 0;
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
    if (profile_is_step(more))
        add_step(merge, more);
    else
        add_rank(merge, sites_table(more), site_uses_table(more));
}

static int64_t measured_ranks(const struct profile *step)
{
    int64_t count = 0;
    FOR_EACH_ROW (const struct rank_row, row, &step->ranks)
        count += row->instrumented != 0;
    return count;
}

static void finish_site(struct site_row *site, int64_t ranks)
{
    spread_finish(&site->time, site->ranks, ranks);
    site->first_open_rank = site->open_ranks ? site->first_open_rank : NOT_KNOWN;
}

/* While finishing: a row of the unsorted table, and the key that it is to have. */
struct placing {
    struct site_key key;
    const struct site_row *row;
    bool is_folded;
};

static int compare_heaviest_first(const void *first, const void *second)
{
    const struct site_row *a = ((const struct placing *)first)->row,
                          *b = ((const struct placing *)second)->row;
    int order = COMPARE(b->open_ranks > 0, a->open_ranks > 0);
    order = order ? order : COMPARE(b->time.sum_ns, a->time.sum_ns);
    return order ? order : site_compare_keys(a, b);
}

/* Sorts the sites by key, and adds up the lightest if there are too many. Returns the new row of
 * each. A sum of several sites' rows has no least or most over ranks. */
static int64_t *place_sites(struct site_merge *merge, const struct table *unsorted, int64_t ranks)
{
    size_t count = unsorted->count;
    struct placing *placings = xcalloc(count, sizeof *placings);
    for (size_t i = 0; i < count; i++)
        placings[i].row = site_at(unsorted, (int64_t)i);
    if (count > MOST_SITES_OF_A_STEP)
        qsort(placings, count, sizeof *placings, compare_heaviest_first);
    for (size_t i = 0; i < count; i++) {
        const struct site_key *key = &placings[i].row->key;
        placings[i].is_folded = i >= MOST_SITES_OF_A_STEP;
        placings[i].key = placings[i].is_folded ? site_of_others(key->kind, key->call) : *key;
    }
    qsort(placings, count, sizeof *placings, site_compare_keys);
    int64_t *new_rows = xcalloc(count, sizeof *new_rows);
    for (size_t first = 0, next = 0; first < count; first = next) {
        int64_t at = site_index_row(&merge->sites, &placings[first].key);
        struct site_row *row = site_at(merge->sites.rows, at);
        for (; next < count && site_compare_keys(&placings[first], &placings[next]) == 0; next++) {
            add_figures(row, placings[next].row);
            new_rows[placings[next].row - site_at(unsorted, 0)] = at;
        }
        finish_site(row, ranks);
        if (next - first > 1) {
            row->time =
                (struct spread){row->time.sum, NAN, row->time.sum / (double)ranks, NAN, NOT_KNOWN};
            row->ranks = NOT_KNOWN;
        }
    }
    free(placings);
    return new_rows;
}

static void finish(void *context)
{
    struct site_merge *merge = context;
    struct table unsorted = *merge->sites.rows;
    *merge->sites.rows = (struct table){unsorted.schema};
    site_index_destroy(&merge->sites);
    int64_t *new_rows = place_sites(merge, &unsorted, measured_ranks(merge->step));
    renumber(site_uses_table(merge->step), new_rows);
    free(new_rows);
    table_clear(&unsorted);
}

/* The step is finished, so its sites are sorted. */
static int64_t final_row(const struct table *sites, const struct site_key *key)
{
    struct site_key others = site_of_others(key->kind, key->call);
    const struct site_row *row =
        bsearch(key, sites->rows, sites->count, sizeof *row, site_compare_keys);
    row = row ? row : bsearch(&others, sites->rows, sites->count, sizeof *row, site_compare_keys);
    return row ? row - site_at(sites, 0) : 0;
}

static void repoint(void *context, const struct profile *from, struct profile *rows)
{
    struct site_merge *merge = context;
    const struct table *own = sites_table(from);
    if (!site_uses_table(rows)->count)
        return;
    if (!merge->repointed) {
        merge->repointed = xcalloc(own->count, sizeof *merge->repointed);
        for (int64_t i = 0; i < (int64_t)own->count; i++)
            merge->repointed[i] = final_row(merge->sites.rows, &site_at(own, i)->key);
    }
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

struct refilter {
    const struct narrowing *narrowing;
    struct site_merge *merge;
    struct table of_rank;
};

static void add_filtered_rank(struct refilter *r)
{
    table_sort(&r->of_rank, compare_sites_of_uses); /* sites may have been added up since */
    add_rank(r->merge, sites_table(r->narrowing->whole), &r->of_rank);
    table_clear(&r->of_rank);
}

static void filter_use(const void *data, void *context)
{
    struct site_use_row row = *(const struct site_use_row *)data;
    struct refilter *r = context;
    if (r->of_rank.count && row_rank(r->of_rank.rows) != row.rank)
        add_filtered_rank(r);
    if (narrowing_keeps(r->narrowing, &row.region))
        table_append(&r->of_rank, &row);
}

/* The selected rows are merged again. Every site keeps its row, even if no selected rank used it,
 * so that the uses need no change. */
static int filter(const struct narrowing *n, struct error *error)
{
    struct refilter r = {n, create(n->step), {&site_use_schema}};
    FOR_EACH_ROW (const struct site_row, site, sites_table(n->whole))
        table_append(sites_table(n->step), &(struct site_row){site->key});
    int result =
        step_scan_ranks(n->whole, site_uses_table(n->whole), n->ranks, filter_use, &r, error);
    add_filtered_rank(&r);
    int64_t ranks = measured_ranks(n->step);
    FOR_EACH_ROW (struct site_row, site, sites_table(n->step))
        finish_site(site, ranks);
    destroy(r.merge);
    return result;
}

static const struct merger merger = {create, destroy, add, finish, repoint};
const struct source_merging sites_merging = {&merger, .filter = filter};
