#include "sources/waits/exact/tally.h"

#include "sources/sites/tables.h"
#include "util/alloc.h"

#include <stdlib.h>

enum {
    BLOCK_ROWS = 1024,
    RECENT_SUMS = 1024,
};

/* Of one call, and one of its sites or partners. */
struct sum {
    int64_t node, which;
    int64_t wait_ns, late_receiver_ns, undecided_ns;
    int64_t call_ns;
};

/* Rows that are alike are added up whenever the table has doubled. */
struct sums {
    struct table rows;
    size_t folded;
    size_t recent[RECENT_SUMS];
};

static const struct schema sum_rows = {.row_size = sizeof(struct sum)};

static int compare_sums(const void *first, const void *second)
{
    const struct sum *a = first, *b = second;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->which, b->which);
}

static bool add_if_alike(void *kept, const void *next)
{
    struct sum *sum = kept;
    const struct sum *more = next;
    if (sum->node != more->node || sum->which != more->which)
        return false;
    sum->wait_ns = add_counts(sum->wait_ns, more->wait_ns);
    sum->late_receiver_ns = add_counts(sum->late_receiver_ns, more->late_receiver_ns);
    sum->undecided_ns = add_counts(sum->undecided_ns, more->undecided_ns);
    sum->call_ns = add_counts(sum->call_ns, more->call_ns);
    return true;
}

static void fold(struct sums *sums)
{
    table_fold(&sums->rows, compare_sums, add_if_alike);
    sums->folded = sums->rows.count;
}

static void add(struct sums *sums, const struct sum *more)
{
    size_t *recent = &sums->recent[(uint64_t)(more->node * 97 + more->which) % RECENT_SUMS];
    struct sum *rows = sums->rows.rows;
    if (rows && *recent < sums->rows.count && add_if_alike(&rows[*recent], more))
        return;
    if (sums->rows.count > 2 * sums->folded + RECENT_SUMS)
        fold(sums);
    *recent = sums->rows.count;
    table_append(&sums->rows, more);
}

static void add_exchange(const struct matched *row, struct sums *sites, struct sums *partners)
{
    int64_t wait_ns = row->wait_ns + row->polled_wait_ns;
    if (row->node == NOT_KNOWN || (!wait_ns && !row->call_ns))
        return;
    add(sites, &(struct sum){row->node, row->site, wait_ns, row->late_receiver_ns,
                             row->undecided_ns, row->call_ns});
    if (wait_ns && !(row->flags & MATCHED_WAIT_IS_PARTIAL))
        add(partners, &(struct sum){row->node, row->partner, wait_ns});
}

static int64_t region_of(const struct table *tree, int64_t node)
{
    const struct tree_row *rows = tree->rows;
    while (node != NOT_KNOWN && rows[node].key.kind != KIND_REGION)
        node = rows[node].key.parent;
    return node;
}

/* The profile and the trace turn ticks into time each by itself, and may differ by this much. */
static int64_t excess_ns(int64_t time_ns, int64_t traced_ns)
{
    int64_t excess = time_ns - traced_ns;
    return excess > traced_ns / 1000 ? excess : 0;
}

/* Time at a site that no exchange accounts for is undecided: the trace was full by then, or the
 * calls were on other things than messages. A site may also have time that the trace gives to
 * another, so its call must have that much left as well. */
static void add_untraced_time(const struct profile *rank, struct table *sites)
{
    struct table uses = {.schema = &sum_rows};
    FOR_EACH_ROW (const struct site_use_row, use, site_uses_table(rank))
        table_append(&uses,
                     &(struct sum){use->region, use->site, .call_ns = whole_ns(use->time_s)});
    table_fold(&uses, compare_sums, add_if_alike);

    struct sum *rows = sites->rows;
    for (size_t first = 0, end; first < sites->count; first = end) {
        int64_t node = rows[first].node, traced_ns = 0;
        for (end = first; end < sites->count && rows[end].node == node; end++)
            traced_ns = add_counts(traced_ns, rows[end].call_ns);
        const struct tree_row *call = table_row(&rank->tree, (size_t)node);
        int64_t left_ns = excess_ns(whole_ns(call->time_s), traced_ns);
        for (size_t i = first; uses.count && left_ns && i < end; i++) {
            struct sum key = {region_of(&rank->tree, node), rows[i].which};
            const struct sum *use = bsearch(&key, uses.rows, uses.count, sizeof key, compare_sums);
            int64_t untraced_ns = use ? excess_ns(use->call_ns, rows[i].call_ns) : left_ns;
            untraced_ns = untraced_ns < left_ns ? untraced_ns : left_ns;
            rows[i].undecided_ns = add_counts(rows[i].undecided_ns, untraced_ns);
            left_ns -= untraced_ns;
        }
    }
    table_clear(&uses);
}

void tally_waits(struct matching *matching, const struct profile *rank, struct found *found)
{
    struct sums sites = {{.schema = &sum_rows}}, partners = {{.schema = &sum_rows}};
    struct matched *rows = xreallocarray(NULL, BLOCK_ROWS, sizeof *rows);
    int64_t own = row_rank(rank->ranks.rows), first = 0;
    for (size_t count; (count = matching_read(matching, own, first, BLOCK_ROWS, rows));
         first += (int64_t)count)
        for (size_t i = 0; i < count; i++)
            if (rows[i].node < (int64_t)rank->tree.count) /* its file may have been replaced */
                add_exchange(&rows[i], &sites, &partners);
    free(rows);

    fold(&sites);
    fold(&partners);
    add_untraced_time(rank, &sites.rows);
    FOR_EACH_ROW (const struct sum, sum, &sites.rows)
        table_append(&found->waits, &(struct found_wait){sum->node, sum->which, sum->wait_ns,
                                                         sum->late_receiver_ns, sum->undecided_ns});
    FOR_EACH_ROW (const struct sum, sum, &partners.rows)
        table_append(&found->partners,
                     &(struct found_partner){sum->node, sum->which, sum->wait_ns});
    table_clear(&sites.rows);
    table_clear(&partners.rows);
}
