#include "sources/waits/exact/pairing.h"

#include <stdlib.h>

/* Where a call cannot have ended before its partner began, clocks get this much more benefit of the
 * doubt. Beyond that, the two do not belong together. */
#define SLACK_NS INT64_C(1000000)

static bool is_collective(const struct offer *offer)
{
    return offer->role >= OFFER_AMONG_ALL;
}

static bool gives_data(const struct offer *offer)
{
    return offer->role == OFFER_SEND || offer->role == OFFER_SOURCE ||
           (offer->role == OFFER_FROM_ROOT && offer->flags & OFFER_IS_ROOT);
}

/* Returns the one offer that the others get their data from, or NULL. */
static const struct offer *find_giver(const struct offer *offers, size_t count)
{
    const struct offer *giver = NULL;
    size_t givers = 0, receives = 0;
    for (const struct offer *offer = offers; offer < offers + count; offer++) {
        if (gives_data(offer)) {
            giver = offer;
            givers++;
        }
        receives += offer->role == OFFER_RECEIVE;
    }
    return givers == 1 && receives <= 1 ? giver : NULL;
}

static bool takes_from(const struct offer *taker, const struct offer *send)
{
    if (send->role == OFFER_SOURCE)
        return taker->role == OFFER_TARGET;
    return (taker->role == OFFER_RECEIVE || taker->role == OFFER_PROBE) &&
           (taker->bytes == send->bytes || send->bytes == NOT_KNOWN || taker->bytes == NOT_KNOWN);
}

/* Whether they are members of one collective, and none is there twice over. */
static bool are_members(const struct offer *offers, size_t count)
{
    size_t roots = 0;
    for (const struct offer *offer = offers; offer < offers + count; offer++) {
        if (offer->role != offers->role || offer->members != offers->members ||
            (offer->flags ^ offers->flags) & OFFER_BETWEEN_GROUPS)
            return false;
        roots += (offer->flags & OFFER_IS_ROOT) != 0;
    }
    return is_collective(offers) && count <= offers->members && roots <= 1;
}

static bool any_is_collective(const struct offer *offers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_collective(&offers[i]))
            return true;
    return false;
}

static void bound(const struct offer *giver, const struct offer *taker,
                  const struct matched_rank *ranks, struct clock_bounds *bounds)
{
    if (taker->flags & (OFFER_MAY_LEAVE | OFFER_NEVER_WAITS | OFFER_IS_CUT))
        return;
    clock_bounds_add_message(
        bounds,
        &(struct clock_message){ranks[giver->traced].clock, ranks[taker->traced].clock,
                                giver->posted_ns, taker->begin_ns, taker->end_ns,
                                .bytes = taker->bytes, .is_alone = taker->flags & OFFER_IS_ALONE});
}

static const struct offer *find_root(const struct offer *offers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (offers[i].flags & OFFER_IS_ROOT)
            return &offers[i];
    return NULL;
}

static int group_of(const struct offer *offer)
{
    return (offer->flags & OFFER_IN_SECOND_GROUP) != 0;
}

static bool exchange_data(const struct offer *a, const struct offer *b)
{
    return a != b && (!(a->flags & OFFER_BETWEEN_GROUPS) || a->position != b->position);
}

void pairing_bound(const struct offer *offers, size_t count, const struct matched_rank *ranks,
                   struct clock_bounds *bounds)
{
    const struct offer *end = offers + count;
    if (!any_is_collective(offers, count)) {
        const struct offer *giver = find_giver(offers, count);
        for (const struct offer *offer = offers; giver && offer < end; offer++) {
            if (!takes_from(offer, giver))
                continue;
            bound(giver, offer, ranks, bounds);
            if (giver->flags & OFFER_IS_SYNCHRONOUS && offer->role == OFFER_RECEIVE)
                bound(offer, giver, ranks, bounds);
        }
        return;
    }
    const struct offer *root = are_members(offers, count) ? find_root(offers, count) : NULL;
    for (const struct offer *offer = offers; root && offer < end; offer++) {
        if (!exchange_data(root, offer))
            continue;
        if (root->role == OFFER_FROM_ROOT)
            bound(root, offer, ranks, bounds);
        else if (root->role == OFFER_TO_ROOT && !(offer->flags & OFFER_MAY_LEAVE))
            bound(offer, root, ranks, bounds);
    }
}

static int64_t doubt_ns(const struct pairing *pairing, const struct offer *a, const struct offer *b)
{
    uint64_t one = pairing->ranks[a->traced].clock, other = pairing->ranks[b->traced].clock;
    return one == other ? 0 : clocks_doubt_ns(pairing->clocks, one, other);
}

/* Returns the latest time at which a partner can have come, and still have held the call up. */
static int64_t reach_ns(const struct offer *offer, bool needs_partner, int64_t doubt)
{
    if (offer->flags & OFFER_IS_CUT)
        return INT64_MAX;
    bool is_sure = needs_partner && !(offer->flags & OFFER_MAY_LEAVE);
    return add_counts(offer->end_ns, add_counts(doubt, is_sure ? SLACK_NS : 0));
}

/* Many MPIs move data only while both ranks are in a call. So a partner that had posted its side
 * may have held the call up until it came back to complete that. Returns when it did, if it was
 * away for most of the call's time until then; or else 0. */
static int64_t return_ns(const struct offer *offer, const struct offer *partner, int64_t doubt)
{
    int64_t ready_ns = offer->begin_ns > partner->posted_ns ? offer->begin_ns : partner->posted_ns;
    bool may_have_held = offer != partner && !(offer->flags & OFFER_NEVER_WAITS) &&
                         partner->begin_ns <= reach_ns(offer, false, doubt) &&
                         partner->away_ns > (partner->begin_ns - ready_ns) / 2;
    return may_have_held && partner->away_ns ? partner->begin_ns : 0;
}

static void send_answer(const struct pairing *pairing, const struct offer *offer,
                        const struct offer *partner, struct answer answer)
{
    const struct matched_rank *rank = &pairing->ranks[offer->traced];
    answer.row = (uint64_t)(rank->first + offer->exchange);
    answer.partner_posted_ns = partner ? partner->posted_ns : NOT_KNOWN;
    answer.partner_exchange = partner ? partner->exchange : NOT_KNOWN;
    answer.partner = (int32_t)(partner ? pairing->ranks[partner->traced].rank : NOT_KNOWN);
    if (!partner || offer->flags & OFFER_NEVER_WAITS)
        answer.wait_kind = WAIT_NONE;
    shuffle_send(pairing->answers, (int)rank->member, &answer);
}

static void answer_takers(const struct pairing *pairing, const struct offer *offers, size_t count)
{
    const struct offer *giver = find_giver(offers, count);
    for (const struct offer *taker = offers; giver && taker < offers + count; taker++) {
        int64_t doubt = takes_from(taker, giver) ? doubt_ns(pairing, giver, taker) : NOT_KNOWN;
        if (doubt == NOT_KNOWN)
            continue;
        bool came_in_time = giver->posted_ns <= reach_ns(taker, true, doubt);
        if (!came_in_time && !(taker->flags & (OFFER_MAY_LEAVE | OFFER_NEVER_WAITS)))
            continue;
        if (taker->role == OFFER_TARGET) {
            send_answer(pairing, taker, came_in_time ? giver : NULL,
                        (struct answer){.doubt_until_ns = return_ns(taker, giver, doubt),
                                        .wait_kind = WAIT_LAST_MEMBER});
            continue;
        }
        send_answer(pairing, taker, giver,
                    (struct answer){.doubt_until_ns = return_ns(taker, giver, doubt),
                                    .wait_kind = WAIT_LATE_SENDER});
        if (taker->role != OFFER_RECEIVE)
            continue;
        /* A send that ended before the receive was posted did not need it. */
        bool was_held =
            taker->posted_ns <= reach_ns(giver, giver->flags & OFFER_IS_SYNCHRONOUS, doubt);
        send_answer(pairing, giver, taker,
                    (struct answer){.doubt_until_ns = return_ns(giver, taker, doubt),
                                    .wait_kind = was_held ? WAIT_LATE_RECEIVER : WAIT_NONE});
    }
}

/* The members of one group, in the order of their entry. */
struct group {
    const struct offer *members;
    size_t count;
};

static int compare_entries(const struct offer *a, const struct offer *b)
{
    if (a->posted_ns != b->posted_ns)
        return COMPARE(a->posted_ns, b->posted_ns);
    return a->traced != b->traced ? COMPARE(a->traced, b->traced)
                                  : COMPARE(a->exchange, b->exchange);
}

static int compare_members(const void *a, const void *b)
{
    return group_of(a) != group_of(b) ? group_of(a) - group_of(b) : compare_entries(a, b);
}

/* Returns the last member but `self` that entered by that time, or NULL. */
static const struct offer *last_by(struct group group, int64_t time_ns, const struct offer *self)
{
    size_t low = 0, high = group.count;
    if (high && group.members[high - 1].posted_ns <= time_ns)
        low = high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (group.members[middle].posted_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    low -= low && &group.members[low - 1] == self;
    return low ? &group.members[low - 1] : NULL;
}

struct instance {
    struct group groups[2];
    const struct offer *root, *last;
    const struct offer *last_back; /* of the members that were away, or NULL */
    bool is_whole;
    /* For a scan, by the members' order above: the last to enter of those below each, or NULL. */
    const struct offer **last_below;
    uint32_t known_below; /* all members below this position are there */
};

static int compare_positions(const void *first, const void *second)
{
    const struct offer *a = *(const struct offer *const *)first;
    const struct offer *b = *(const struct offer *const *)second;
    return a->position != b->position ? COMPARE(a->position, b->position) : compare_entries(a, b);
}

static void find_last_below(struct instance *instance, const struct offer *offers, size_t count)
{
    const struct offer **order = xcalloc(count, sizeof(void *)), *last = NULL;
    for (size_t i = 0; i < count; i++)
        order[i] = &offers[i];
    qsort(order, count, sizeof(void *), compare_positions);
    instance->last_below = xcalloc(count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        instance->last_below[order[i] - offers] = last;
        last = !last || compare_entries(order[i], last) > 0 ? order[i] : last;
        instance->known_below += order[i]->position == instance->known_below;
    }
    free(order);
}

/* Returns the member that `offer` waits for if that is late, or NULL. Sets the answer's kind, and
 * says there if a member that is missing may have been later still. */
static const struct offer *find_partner(const struct instance *instance, const struct offer *offer,
                                        int64_t doubt, struct answer *answer)
{
    bool is_root = offer == instance->root, is_known = instance->is_whole;
    bool gives =
        offer->role == OFFER_FROM_ROOT ? is_root : offer->role == OFFER_TO_ROOT && !is_root;
    int64_t reach = reach_ns(offer, !gives, doubt);
    const struct offer *partner;
    if (offer->role == OFFER_UPWARDS) {
        partner = instance->last_below[offer - instance->groups[0].members];
        is_known = offer->position <= instance->known_below;
    } else if (offer->role == OFFER_AMONG_ALL || is_root) {
        bool is_between = offer->flags & OFFER_BETWEEN_GROUPS;
        partner = last_by(instance->groups[group_of(offer) != is_between], reach, offer);
    } else {
        partner = instance->root && exchange_data(offer, instance->root) ? instance->root : NULL;
        is_known = instance->root;
    }
    answer->wait_kind = gives                            ? WAIT_LATE_RECEIVER
                        : offer->role == OFFER_FROM_ROOT ? WAIT_LATE_BROADCAST
                        : offer->role == OFFER_TO_ROOT   ? WAIT_EARLY_REDUCE
                                                         : WAIT_LAST_MEMBER;
    answer->flags = is_known ? 0 : MATCHED_LACKS_PARTNER;
    return partner && partner->posted_ns <= reach ? partner : NULL;
}

static void answer_member(const struct pairing *pairing, const struct instance *instance,
                          const struct offer *offer)
{
    int64_t doubt = doubt_ns(pairing, offer, instance->last);
    struct answer answer = {.doubt_until_ns = instance->is_whole ? 0 : INT64_MAX};
    const struct offer *partner = find_partner(instance, offer, doubt, &answer);
    /* MPI passes data on through other members, so any that entered during the call may have held
     * it up. */
    for (int group = 0; group < 2; group++) {
        const struct offer *other =
            last_by(instance->groups[group], reach_ns(offer, false, doubt), offer);
        if (other && other->posted_ns > answer.doubt_until_ns)
            answer.doubt_until_ns = other->posted_ns;
    }
    int64_t back_ns = instance->last_back ? return_ns(offer, instance->last_back, doubt) : 0;
    answer.doubt_until_ns = back_ns > answer.doubt_until_ns ? back_ns : answer.doubt_until_ns;
    if (instance->is_whole && offer->role == OFFER_AMONG_ALL && !(offer->flags & OFFER_IS_CUT) &&
        instance->last->posted_ns <= reach_ns(offer, !(offer->flags & OFFER_BETWEEN_GROUPS), doubt))
        answer.flags |= MATCHED_MEETS_ALL;
    send_answer(pairing, offer, partner, answer);
}

static void mark_groups(struct offer *offers, size_t count)
{
    uint32_t first = UINT32_MAX;
    for (size_t i = 0; i < count; i++)
        first = offers[i].position < first ? offers[i].position : first;
    for (size_t i = 0; i < count; i++)
        offers[i].flags |= offers[i].position != first ? OFFER_IN_SECOND_GROUP : 0;
}

static void answer_members(const struct pairing *pairing, struct offer *offers, size_t count)
{
    if (!are_members(offers, count))
        return;
    if (offers->flags & OFFER_BETWEEN_GROUPS)
        mark_groups(offers, count);
    qsort(offers, count, sizeof *offers, compare_members);
    struct instance instance = {
        .root = find_root(offers, count), .last = offers, .is_whole = count == offers->members};
    size_t in_first = 0;
    for (const struct offer *offer = offers; offer < offers + count; offer++) {
        if (doubt_ns(pairing, offer, offers) == NOT_KNOWN)
            return;
        in_first += !group_of(offer);
        if (offer->away_ns &&
            (!instance.last_back || offer->begin_ns > instance.last_back->begin_ns))
            instance.last_back = offer;
        instance.last = compare_entries(offer, instance.last) > 0 ? offer : instance.last;
    }
    instance.groups[0] = (struct group){offers, in_first};
    instance.groups[1] = (struct group){offers + in_first, count - in_first};
    if (offers->role == OFFER_UPWARDS)
        find_last_below(&instance, offers, count);
    for (size_t i = 0; i < count; i++)
        answer_member(pairing, &instance, &offers[i]);
    free(instance.last_below);
}

void pairing_answer(const struct pairing *pairing, struct offer *offers, size_t count)
{
    for (struct offer *offer = offers; offer < offers + count; offer++) {
        const struct clock_map *map = pairing->maps[offer->traced];
        if (map) {
            offer->posted_ns = clock_map_ns(map, offer->posted_ns);
            offer->begin_ns = clock_map_ns(map, offer->begin_ns);
            offer->end_ns = clock_map_ns(map, offer->end_ns);
        }
    }
    if (any_is_collective(offers, count))
        answer_members(pairing, offers, count);
    else
        answer_takers(pairing, offers, count);
}
