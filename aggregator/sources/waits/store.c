/* Puts what either method has found for one rank into its tables. Every row is checked, as the
 * methods go by samples and traces that a program may have overwritten. */
#include "sources/waits/totals.h"
#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_FUNCTION_BYTES = 255
};

/* How many rows a rank keeps apart: its share of the step's, but within these bounds. */
struct row_limit {
    int64_t of_step, least, most;
};

static const struct row_limit partner_limit = {1000000, 8, 4096}, cause_limit = {250000, 2, 256};

/* It also keeps a cause that costs this share of all ranks' time, as a step can have few such. */
#define LARGE_CAUSE_SHARE 0.001

static size_t most_rows(const struct profile *rank, const struct row_limit *limit)
{
    int64_t ranks = profile_launch(rank)->ranks, share = limit->of_step / (ranks > 1 ? ranks : 1);
    return (size_t)(share < limit->least  ? limit->least
                    : share > limit->most ? limit->most
                                          : share);
}

/* Returns NULL if it is no row of the tree. */
static const struct tree_row *node_at(const struct profile *rank, int64_t node)
{
    return (uint64_t)node < rank->tree.count ? table_row(&rank->tree, (size_t)node) : NULL;
}

/* The region that a row of the tree is, or lies in. */
static int64_t region_of(const struct profile *rank, int64_t node)
{
    const struct tree_row *row;
    while ((row = node_at(rank, node)) && row->key.kind != KIND_REGION)
        node = row->key.parent;
    return row ? node : NOT_KNOWN;
}

static double seconds(int64_t ns)
{
    return ns > 0 ? (double)ns / 1e9 : 0;
}

static int compare_uses(const void *first, const void *second)
{
    const struct site_use_row *a = first, *b = second;
    return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->region, b->region);
}

static void sort_uses(struct table *uses)
{
    for (size_t i = 1; i < uses->count; i++) {
        if (compare_uses(table_row(uses, i - 1), table_row(uses, i)) >= 0) {
            site_uses_fold(uses);
            return;
        }
    }
}

/* A site that sealing has added to its call's others has no use of its own. Its waiting goes to
 * those, or failing that to the call's longest use in that region. */
static struct site_use_row *use_of(const struct profile *rank, const struct found_wait *wait)
{
    const struct tree_row *call = node_at(rank, wait->node);
    const struct table *uses = site_uses_table(rank), *sites = sites_table(rank);
    if (!call || !uses->count)
        return NULL;
    struct site_use_row key = {.region = region_of(rank, wait->node), .site = wait->site};
    struct site_use_row *best = bsearch(&key, uses->rows, uses->count, sizeof key, compare_uses);
    if (best)
        return best;
    FOR_EACH_ROW (struct site_use_row, use, uses) {
        const struct site_key *site = &site_at(sites, use->site)->key;
        if (use->region != key.region || site->kind != SITE_OF_MPI ||
            strcmp(site->call, call->key.name) != 0)
            continue;
        if (strcmp(site->function, OTHER_SITES) == 0)
            return use;
        best = !best || use->time_s > best->time_s ? use : best;
    }
    return best;
}

static void clip(struct use_waits *waits, double time_s)
{
    time_s = fmax(time_s, 0);
    waits->wait_s = fmin(waits->wait_s, time_s);
    waits->late_receiver_s = fmin(waits->late_receiver_s, waits->wait_s);
    waits->undecided_s = fmin(waits->undecided_s, time_s - waits->wait_s);
    waits->own_error_s = fmin(waits->own_error_s, time_s);
    waits->shared_error_s = fmin(waits->shared_error_s, time_s);
}

static void store_waits(struct profile *rank, const struct found *found)
{
    struct table *uses = site_uses_table(rank);
    sort_uses(uses);
    FOR_EACH_ROW (struct site_use_row, use, uses) {
        use->waits = (struct use_waits){0};
        use->has_waits = false;
    }
    FOR_EACH_ROW (const struct found_wait, row, &found->waits) {
        struct site_use_row *use = use_of(rank, row);
        if (!use)
            continue;
        use->has_waits = true;
        use_waits_add(&use->waits,
                      &(struct use_waits){seconds(row->wait_ns), seconds(row->late_receiver_ns),
                                          seconds(row->undecided_ns), seconds(row->own_error_ns),
                                          seconds(row->shared_error_ns)});
    }
    int64_t site = NOT_KNOWN;
    enum unfound_time unfound = IS_NEITHER;
    FOR_EACH_ROW (struct site_use_row, use, uses) {
        if (use->site != site)
            unfound = unfound_time_of(&site_at(sites_table(rank), site = use->site)->key);
        if (!use->has_waits && unfound == IS_UNDECIDED)
            use->waits.undecided_s = use->time_s;
        clip(&use->waits, use->time_s);
        if (unfound == IS_NEITHER)
            use->waits = WAITS_NOT_KNOWN;
        use->has_waits = true;
    }
}

static int compare_longest_partners(const void *first, const void *second)
{
    const struct wait_partner_row *a = first, *b = second;
    int order = COMPARE(b->wait_ns, a->wait_ns);
    order = order ? order : COMPARE(a->region, b->region);
    return order ? order : COMPARE(a->late_rank, b->late_rank);
}

static void store_partners(struct profile *rank, const struct found *found)
{
    struct table *partners = wait_partners_table(rank);
    FOR_EACH_ROW (const struct found_partner, row, &found->partners)
        if (row->wait_ns > 0 && row->late_rank >= 0 && row->late_rank < profile_launch(rank)->ranks)
            *(struct wait_partner_row *)table_grow(partners, 1) =
                (struct wait_partner_row){row_rank(rank->ranks.rows), region_of(rank, row->node),
                                          row->late_rank, row->wait_ns};
    table_add_counts(partners);
    size_t most = most_rows(rank, &partner_limit);
    if (partners->count <= most)
        return;
    table_sort(partners, compare_longest_partners);
    for (size_t i = most; i < partners->count; i++)
        ((struct wait_partner_row *)table_row(partners, i))->late_rank = NOT_KNOWN;
    table_add_counts(partners);
}

static int compare_heaviest_causes(const void *first, const void *second)
{
    const struct rank_cause_row *a = first, *b = second;
    int order = COMPARE(b->caused_s, a->caused_s);
    order = order ? order : COMPARE(a->region, b->region);
    order = order ? order : COMPARE(a->doing, b->doing);
    return order ? order : strcmp(a->function, b->function);
}

static void add_cause(struct profile *rank, const struct found_cause *cause)
{
    double caused_s = seconds(cause->caused_ns);
    struct rank_cause_row *row = table_append(
        rank_causes_table(rank),
        &(struct rank_cause_row){
            row_rank(rank->ranks.rows), region_of(rank, cause->region), cause->function,
            (uint64_t)cause->doing < SPLIT_PARTS ? cause->doing : SPLIT_UNEXPLAINED, caused_s,
            fmin(seconds(cause->passed_on_ns), caused_s),
            fmin(seconds(cause->in_turn_ns), caused_s), (int64_t)cause->waited_at,
            cause->waited_at ? caused_s : 0});
    /* In a file, every row is as wide as the longest name. */
    ((char *)row->function)[text_whole_bytes(row->function, MOST_FUNCTION_BYTES)] = '\0';
}

static void store_causes(struct profile *rank, const struct found *found)
{
    struct table *causes = rank_causes_table(rank);
    FOR_EACH_ROW (const struct found_cause, row, &found->causes)
        if (row->caused_ns > 0)
            add_cause(rank, row);
    rank_causes_fold(causes);
    size_t most = most_rows(rank, &cause_limit);
    if (causes->count <= most + 1)
        return;
    table_sort(causes, compare_heaviest_causes);
    double large_s = LARGE_CAUSE_SHARE * ((const struct rank_row *)rank->ranks.rows)->window_s *
                     (double)profile_launch(rank)->ranks;
    for (size_t i = most; i < causes->count; i++) {
        struct rank_cause_row *row = table_row(causes, i);
        if (large_s > 0 && row->caused_s >= large_s && i < (size_t)cause_limit.most)
            continue;
        free((char *)row->function);
        row->function = xstrdup(OTHER_CAUSES);
        row->region = NOT_KNOWN;
        row->doing = SPLIT_UNEXPLAINED;
    }
    rank_causes_fold(causes);
}

/* Returns the rank's time on it. */
static double store_path(struct profile *rank, const struct found *found)
{
    int64_t total_ns = 0;
    FOR_EACH_ROW (const struct found_path, row, &found->path) {
        const struct tree_row *node = node_at(rank, row->node);
        if (row->time_ns <= 0)
            continue;
        total_ns = add_counts(total_ns, row->time_ns);
        table_append(
            critical_path_table(rank),
            &(struct critical_path_row){region_of(rank, row->node), row->time_ns,
                                        node && node->key.kind == KIND_MPI ? row->time_ns : 0});
    }
    table_add_counts(critical_path_table(rank));
    /* The replay that finds the path gives the ideal time too. */
    bool was_replayed = found->ideal_ns != NOT_KNOWN && !found->is_ideal_sampled;
    bool has_path = found->method == WAITS_EXACT && (total_ns || was_replayed);
    return has_path ? seconds(total_ns) : NAN;
}

static double seconds_if_known(int64_t ns)
{
    return ns < 0 ? NAN : seconds(ns);
}

void waits_store(struct profile *rank, const struct found *found)
{
    for (int table = RANK_WAITS_TABLE; table <= CRITICAL_PATH_TABLE; table++)
        table_clear(source_tables(rank, &waits_source) + table);
    if (found->method == WAITS_NOT_MEASURED)
        return;
    store_waits(rank, found);
    store_partners(rank, found);
    store_causes(rank, found);
    struct rank_waits_row totals = {row_rank(rank->ranks.rows), found->method,
                                    .ideal_s = seconds_if_known(found->ideal_ns),
                                    .sampled_wait_s = seconds_if_known(found->sampled_wait_ns),
                                    .path_s = store_path(rank, found)};
    struct call_finder calls;
    call_finder_create(&calls, &rank->tree);
    waits_add_up_uses(site_uses_table(rank), sites_table(rank), &calls, &totals,
                      call_waits_table(rank));
    call_finder_destroy(&calls);
    FOR_EACH_ROW (const struct rank_cause_row, cause, rank_causes_table(rank))
        waits_add_cause(&totals, cause);
    table_append(rank_waits_table(rank), &totals);
}
