#include "sources/waits/exact/chains/costs.h"

#include "sources/waits/causes/delay.h"
#include "util/alloc.h"

#include <stdlib.h>

enum {
    MOST_CLAIMS = 32,
    SLIGHT = 256, /* a site with less than this part of a cost is not followed apart */
    LINKS_BETWEEN_CHECKS = 1 << 16,
};

/* Other ranks' waiting at one site, to be spread over a range of a rank's own waits. */
struct claim {
    struct ns_range waits;
    uint64_t site;
    int64_t ns;
};

struct claims {
    struct claim *items; /* room for MOST_CLAIMS, or NULL */
    size_t count;
};

/* What one wait costs at one site: itself, and the waits that it led to. */
struct cost {
    uint64_t site;
    int64_t ns, passed_on_ns;
};

struct costs {
    struct cost items[MOST_CLAIMS + 1];
    size_t count;
};

struct charging {
    const struct histories *histories;
    struct pages *charges;
    int64_t *written;      /* for each process */
    struct claims *claims; /* on each rank */
};

static void charge(struct charging *c, struct charge charge)
{
    int64_t file = c->histories->all[charge.late].file;
    *(struct charge *)pages_change(c->charges, file, c->written[file]++) = charge;
}

static void join_claims(struct claim *kept, const struct claim *other)
{
    kept->waits.from = other->waits.from < kept->waits.from ? other->waits.from : kept->waits.from;
    kept->waits.to = other->waits.to > kept->waits.to ? other->waits.to : kept->waits.to;
    kept->site = other->ns > kept->ns ? other->site : kept->site;
    kept->ns = add_counts(kept->ns, other->ns);
}

/* When there is no room, a claim joins the one that begins nearest to it, at its site if it can. */
static void add_claim(struct claims *claims, struct claim claim)
{
    if (!claims->items)
        claims->items = xcalloc(MOST_CLAIMS, sizeof *claims->items);
    struct claim *nearest = NULL;
    uint64_t least = UINT64_MAX;
    for (struct claim *other = claims->items; other < claims->items + claims->count; other++) {
        uint64_t distance = (uint64_t)(other->site != claim.site) << 63 |
                            (uint64_t)llabs(other->waits.from - claim.waits.from);
        if (!distance && other->waits.to == claim.waits.to) {
            join_claims(other, &claim);
            return;
        }
        if (distance <= least)
            least = distance, nearest = other;
    }
    if (nearest && claims->count == MOST_CLAIMS)
        join_claims(nearest, &claim);
    else
        claims->items[claims->count++] = claim;
}

static void add_passed_on(struct costs *costs, uint64_t site, int64_t ns)
{
    struct cost *cost = costs->items;
    while (cost < costs->items + costs->count && cost->site != site)
        cost++;
    if (cost == costs->items + costs->count)
        costs->items[costs->count++] = (struct cost){site};
    cost->ns = add_counts(cost->ns, ns);
    cost->passed_on_ns = add_counts(cost->passed_on_ns, ns);
}

/* The rank's later waits have had their parts, so each claim ends at this wait or before. */
static void take_claims(struct claims *claims, struct ns_range wait, struct costs *costs)
{
    size_t kept = 0;
    for (size_t i = 0; i < claims->count; i++) {
        struct claim claim = claims->items[i];
        if (claim.waits.to > wait.from) {
            int64_t ns = delay_share(claim.ns, claim.waits.to - wait.from,
                                     claim.waits.to - claim.waits.from);
            add_passed_on(costs, claim.site, ns);
            claim.ns -= ns;
            claim.waits.to = wait.from;
        }
        if (claim.ns)
            claims->items[kept++] = claim;
    }
    claims->count = kept;
}

/* Otherwise every link of a long chain would carry a trace of every site. */
static void fold_slight_costs(struct costs *costs)
{
    struct cost *largest = costs->items;
    for (struct cost *cost = costs->items; cost < costs->items + costs->count; cost++)
        largest = cost->ns > largest->ns ? cost : largest;
    for (struct cost *cost = costs->items; cost < costs->items + costs->count; cost++) {
        if (cost->ns < largest->ns / SLIGHT) {
            largest->ns = add_counts(largest->ns, cost->ns);
            largest->passed_on_ns = add_counts(largest->passed_on_ns, cost->passed_on_ns);
            *cost = (struct cost){0};
        }
    }
}

static void follow(struct charging *c, const struct link *link)
{
    int64_t wait_ns = link->wait.to - link->wait.from;
    struct costs costs;
    costs.items[0] = (struct cost){link->site, wait_ns};
    costs.count = 1;
    take_claims(&c->claims[link->waiter], link->wait, &costs);
    fold_slight_costs(&costs);
    for (const struct cost *cost = costs.items; cost < costs.items + costs.count; cost++) {
        int64_t own_ns = delay_share(cost->ns, link->own_ns, wait_ns);
        int64_t passed_ns = delay_share(cost->ns, link->own_ns + link->passed_ns, wait_ns) - own_ns;
        if (own_ns)
            charge(c, (struct charge){CHARGE_DELAY, link->late, link->waiter, link->late_work,
                                      link->waiter_work, cost->site, own_ns,
                                      delay_share(cost->passed_on_ns, link->own_ns, wait_ns),
                                      delay_share(own_ns, link->turn_ns, link->own_ns)});
        if (passed_ns)
            add_claim(&c->claims[link->late],
                      (struct claim){link->late_waits, cost->site, passed_ns});
    }
}

/* Returns where the last rank enters its last call, as a piece of the path that has yet to begin.
 */
static struct charge end_of_path(struct histories *histories)
{
    struct charge piece = {CHARGE_PATH};
    for (int32_t i = 0; i < (int32_t)histories->count; i++) {
        int64_t time_ns = history_call(histories, i, histories->all[i].end_call - 1)->begin_ns;
        if (time_ns > piece.late_range.to)
            piece = (struct charge){CHARGE_PATH, i, .late_range.to = time_ns};
    }
    return piece;
}

bool costs_charge(struct conference *conference, struct histories *histories, struct pages *links,
                  int64_t link_count, int64_t path_from_ns, struct pages *charges)
{
    struct charging c = {histories, charges,
                         xcalloc((size_t)conference->crew->size, sizeof *c.written),
                         xcalloc(histories->count, sizeof *c.claims)};
    struct charge piece = end_of_path(histories);
    bool goes_on = true, finds_path = path_from_ns != NOT_KNOWN;
    for (int64_t at = link_count - 1; goes_on && at >= (int64_t)histories->count; at--) {
        const struct link *link = pages_get(links, conference->crew->member, at);
        follow(&c, link);
        if (finds_path && link->waiter == piece.late && link->end_ns <= piece.late_range.to) {
            piece.late_range.from = link->end_ns;
            charge(&c, piece);
            piece = (struct charge){CHARGE_PATH, link->late, .late_range.to = link->end_ns};
        }
        goes_on = at % LINKS_BETWEEN_CHECKS || conference->goes_on(conference);
    }
    piece.late_range.from = path_from_ns;
    if (finds_path)
        charge(&c, piece);
    for (size_t i = 0; i < histories->count; i++)
        free(c.claims[i].items);
    free(c.claims);
    free(c.written);
    return goes_on;
}
