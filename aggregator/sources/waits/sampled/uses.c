#include "sources/waits/sampled/uses.h"

#include "journal/call_classes.h"
#include "model/columns.h"
#include "sources/waits/calls.h"
#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>

/* Over thirty years. It keeps the sums of a damaged rank's times from overflowing. */
#define LONGEST_NS INT64_C(1000000000000000000)

#define ROW struct sampled_use
static const struct column columns[] = {
    INTEGER(kind), INTEGER(node),      INTEGER(site), INTEGER_COLUMN(ROW, time_ns, "ns"),
    INTEGER(call), INTEGER(site_hash),
};
const struct schema sampled_use_schema = SCHEMA_OF(ROW, columns);
#undef ROW

static int compare_uses(const void *first, const void *second)
{
    const struct sampled_use *a = first, *b = second;
    return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->node, b->node);
}

bool sampled_uses_are_sound(const struct profile *profile, const struct table *rows)
{
    (void)profile;
    FOR_EACH_ROW (const struct sampled_use, use, rows)
        if (use->time_ns < 0 || use->time_ns > LONGEST_NS ||
            (use != rows->rows && compare_uses(use - 1, use) >= 0))
            return false;
    return true;
}

static int64_t bounded_ns(int64_t ns)
{
    return ns < LONGEST_NS ? ns : LONGEST_NS;
}

static bool fold_use(void *kept, const void *next)
{
    struct sampled_use *sum = kept;
    if (compare_uses(kept, next) != 0)
        return false;
    sum->time_ns = bounded_ns(sum->time_ns + ((const struct sampled_use *)next)->time_ns);
    return true;
}

void sampled_uses_fill(const struct profile *rank, struct table *uses)
{
    struct call_finder calls;
    call_finder_create(&calls, &rank->tree);
    FOR_EACH_ROW (const struct site_use_row, use, site_uses_table(rank)) {
        const struct site_key *site = &site_at(sites_table(rank), use->site)->key;
        enum unfound_time unfound = unfound_time_of(site);
        int64_t ns = bounded_ns(whole_ns(use->time_s));
        int64_t node =
            unfound == IS_UNDECIDED ? call_finder_node(&calls, use->region, site->call) : NOT_KNOWN;
        if (unfound == IS_TRANSFER)
            table_append(uses,
                         &(struct sampled_use){USE_THAT_NEVER_WAITS, NOT_KNOWN, NOT_KNOWN, ns});
        else if (node != NOT_KNOWN)
            table_append(uses, &(struct sampled_use){
                                   calls_are_same(site->call, "MPI_Ssend") ? USE_OF_SYNCHRONOUS_SEND
                                                                           : USE_THAT_WAITS,
                                   node, use->site, ns, (int64_t)text_hash(site->call),
                                   (int64_t)site_hash(site)});
    }
    call_finder_destroy(&calls);
    table_fold(uses, compare_uses, fold_use);
}

/* Sealing may have added a site to its call's others in one region, and not in another. Its calls
 * then count with the longest use of their node. */
int64_t sampled_uses_find(const struct table *uses, int64_t node, int64_t site)
{
    if (node == NOT_KNOWN || !uses->count)
        return NOT_KNOWN;
    const struct sampled_use *all = uses->rows, key = {.node = node, .site = site};
    const struct sampled_use *best = bsearch(&key, all, uses->count, sizeof key, compare_uses);
    if (best)
        return best - all;
    FOR_EACH_ROW (const struct sampled_use, use, uses)
        if (use->node == node && (!best || use->time_ns > best->time_ns))
            best = use;
    return best ? best - all : NOT_KNOWN;
}
