#include "sources/waits/causes/functions.h"

#include <math.h>
#include <string.h>

enum {
    SURE_DEVIATIONS = 2,
    ENOUGH_PATHS = 4,
    MOST_SAMPLES = 32, /* that a rank keeps of one stretch */
};

/* Times are scaled up to the waits that were not sampled. That with no function has the whole. */
struct evidence {
    struct function_key key;
    const char *function;
    double late_ns, waiter_ns, variance;
    int64_t sightings;
};

static const struct schema evidence_schema = {.row_size = sizeof(struct evidence)},
                           share_schema = {.row_size = sizeof(struct function_share)};

static int compare_keys(const struct function_key *a, const struct function_key *b)
{
    int order = COMPARE(a->rank, b->rank);
    order = order ? order : COMPARE(a->region, b->region);
    order = order ? order : COMPARE(a->doing, b->doing);
    return order ? order : COMPARE(a->waited_at, b->waited_at);
}

static int compare_evidence(const void *first, const void *second)
{
    const struct evidence *a = first, *b = second;
    int order = compare_keys(&a->key, &b->key);
    return order ? order : strcmp(a->function, b->function);
}

static bool add_evidence(void *kept, const void *next)
{
    struct evidence *a = kept;
    const struct evidence *b = next;
    if (compare_evidence(a, b))
        return false;
    a->late_ns += b->late_ns;
    a->waiter_ns += b->waiter_ns;
    a->variance += b->variance;
    a->sightings += b->sightings;
    return true;
}

/* For a function that is not in a side's list: the most that it can have had. */
static int64_t unlisted_ns(const struct links *links, const struct link_side *side,
                           uint32_t activity)
{
    int64_t least_ns = 0;
    for (size_t i = 0; side->lacks_functions && i < side->count; i++) {
        if (side->activities[i] == activity)
            return 0;
        if (*links_activity(links, side->activities[i])->name)
            least_ns = side_item_ns(side, i);
    }
    return least_ns;
}

static void add_side(struct table *all, const struct links *links, const struct link *link,
                     const struct link_side *side, bool is_alone)
{
    double scale = (double)link->stands_for_ns / (double)link->wait_ns;
    double unit_ns =
        fmax((double)links->sample_period_ns, (double)side_run_ns(side) / MOST_SAMPLES);
    for (size_t i = 0; i < side->count; i++) {
        const struct tree_key *key = links_activity(links, side->activities[i]);
        double ns = scale * (double)side_item_ns(side, i);
        struct evidence row = {{link->late, key->parent, key->kind, link->waited_at},
                               key->name,
                               .variance = ns * scale * unit_ns};
        if (side == &link->of_late) {
            row.late_ns = ns;
            row.sightings = 1;
            if (*key->name && !is_alone)
                row.waiter_ns =
                    scale * (double)unlisted_ns(links, &link->of_waiter, side->activities[i]);
        } else {
            row.waiter_ns = ns;
        }
        table_append(all, &row);
    }
}

/* Samples come in proportion to time, so they tell it; how far is a matter of counting them. The
 * paths of calls are certain, but only some calls have them, and those stand for the rest. */
static void share_out(const struct evidence *whole, const struct evidence *end,
                      struct table *shares)
{
    const struct evidence *first = whole + 1;
    double late_scale = 1, waiter_scale = 1, late_ns = 0, waiter_ns = 0, named_ns = 0;
    int64_t sightings = 0;
    for (const struct evidence *row = first; row < end; row++) {
        late_ns += row->late_ns;
        waiter_ns += row->waiter_ns;
        sightings += row->sightings;
    }
    bool is_sampled = whole->key.doing == SPLIT_PROGRAM;
    if (late_ns <= 0 || whole->late_ns <= whole->waiter_ns)
        return;
    if (!is_sampled && sightings >= ENOUGH_PATHS) {
        late_scale = whole->late_ns / late_ns;
        waiter_scale = waiter_ns > 0 ? whole->waiter_ns / waiter_ns : 1;
    }
    /* Calls of the waiter's that have no path may have been from any of these. */
    double doubt_ns = is_sampled ? 0 : fmax(whole->waiter_ns - waiter_ns * waiter_scale, 0);
    for (int pass = 0; pass < 2; pass++) {
        double all_ns = fmax(named_ns, whole->late_ns - whole->waiter_ns);
        for (const struct evidence *row = first; row < end; row++) {
            double more_ns = row->late_ns * late_scale - row->waiter_ns * waiter_scale - doubt_ns;
            if (more_ns <= (is_sampled ? SURE_DEVIATIONS * sqrt(row->variance) : 0))
                continue;
            if (pass == 0)
                named_ns += more_ns;
            else
                table_append(
                    shares, &(struct function_share){row->key, row->function,
                                                     (int64_t)(more_ns / all_ns * FUNCTION_WHOLE)});
        }
    }
}

struct table functions_find(const struct relay *relay)
{
    const struct links *links = relay->links;
    struct table all = {&evidence_schema}, shares = {&share_schema};
    bool has_functions = false;
    FOR_EACH_ROW (const struct tree_key, key, &links->activities)
        has_functions |= *key->name != '\0';
    size_t folded = 0;
    for (size_t i = 0; has_functions && i < links->rows.count; i++) {
        const struct link *link = table_row(&links->rows, i);
        const struct judgement *judgement = &relay->judgements[i];
        if (!judgement->own_ns)
            continue;
        add_side(&all, links, link, &link->of_late, judgement->is_alone);
        if (!judgement->is_alone)
            add_side(&all, links, link, &link->of_waiter, false);
        if (all.count > 2 * folded + UINT16_MAX) {
            table_fold(&all, compare_evidence, add_evidence);
            folded = all.count;
        }
    }
    table_fold(&all, compare_evidence, add_evidence);
    const struct evidence *rows = all.rows;
    for (size_t first = 0, end; first < all.count; first = end) {
        for (end = first; end < all.count && !compare_keys(&rows[first].key, &rows[end].key);)
            end++;
        if (!*rows[first].function)
            share_out(rows + first, rows + end, &shares);
    }
    table_clear(&all);
    return shares;
}

const struct function_share *functions_of(const struct table *shares,
                                          const struct function_key *key, size_t *count)
{
    const struct function_share *rows = shares->rows;
    size_t low = 0, high = shares->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_keys(&rows[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; low + *count < shares->count && !compare_keys(&rows[low + *count].key, key);)
        ++*count;
    return *count ? rows + low : NULL;
}
