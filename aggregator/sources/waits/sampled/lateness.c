#include "sources/waits/sampled/lateness.h"

#include <math.h>

enum {
    /* A partner that was needed may seem to come this much after the call's end, beyond the doubt
     * of the clocks. A later one is no match. */
    SLACK_NS = 100000,
    /* Clocks that may be further apart tell nothing about a call that is no longer than that. */
    MOST_HARMLESS_DOUBT_NS = 100000,
    /* How far the two sides' numbers of one message are taken to be apart, if they disagree. */
    NEARBY_EXCHANGES = 8,
    SLIGHT = 8, /* an eighth */
};

/* An exchange, with its call on the aligned clock. */
struct own_side {
    const struct held_rank *rank;
    const struct held_exchange *exchange;
    int64_t entry_ns, exit_ns;
    double draw, chance;
};

static struct lateness unknown(const struct own_side *own)
{
    return (struct lateness){.chance = own->chance,
                             .seen = 1,
                             .unsure_ns = (double)own->exchange->call_ns,
                             .late_rank = NOT_KNOWN};
}

static struct lateness not_late(double chance)
{
    return (struct lateness){.chance = chance, .seen = 1, .late_rank = NOT_KNOWN};
}

/* The time in the call before a moment. A loop of polls is taken to have polled evenly. */
static double time_until(const struct own_side *own, int64_t moment_ns)
{
    double call_ns = (double)own->exchange->call_ns;
    if (moment_ns <= own->entry_ns)
        return 0;
    if (moment_ns >= own->exit_ns)
        return call_ns;
    return call_ns * (double)(moment_ns - own->entry_ns) / (double)(own->exit_ns - own->entry_ns);
}

static int64_t doubt_of(const struct step_sample *step, const struct own_side *own, uint64_t clock)
{
    return clocks_doubt_ns(step->clocks, (uint64_t)own->rank->header->sample.clock, clock);
}

/* A partner that was late for the whole call has at least the call's length as its weight. So its
 * absence tells something only if that length would have passed the partner's threshold. */
static double chance_of_telling_absence(const struct own_side *own, int64_t threshold_ns)
{
    return chance_of(own->exchange->call_ns, threshold_ns, 0);
}

static struct lateness absent(const struct own_side *own, int64_t threshold_ns)
{
    double telling = chance_of_telling_absence(own, threshold_ns);
    return not_late(telling >= own->draw ? fmin(own->chance, telling) : 0);
}

/* `is_needed` if the call cannot end without that partner. */
static struct lateness wait_for(const struct step_sample *step, const struct own_side *own,
                                double chance, const struct arrival *partner, bool is_needed)
{
    int64_t doubt_ns = doubt_of(step, own, partner->clock);
    struct lateness lateness = unknown(own);
    lateness.chance = chance;
    if (doubt_ns == NOT_KNOWN)
        return lateness;
    int64_t after_ns = partner->posted_ns - own->exit_ns;
    if (own->entry_ns - partner->posted_ns >= doubt_ns)
        return not_late(chance);
    if (after_ns > doubt_ns && !held_is_open(own->exchange)) {
        if (!is_needed)
            return not_late(chance);
        if (after_ns - doubt_ns > SLACK_NS)
            return lateness;
    }
    int64_t span_ns = own->exit_ns - own->entry_ns;
    if (doubt_ns > MOST_HARMLESS_DOUBT_NS && doubt_ns > span_ns / 2)
        return lateness;
    return (struct lateness){.chance = chance,
                             .wait_ns = time_until(own, partner->posted_ns),
                             .seen = fmin(partner->chance / chance, 1),
                             .doubt_ns = time_until(own, add_counts(own->entry_ns, doubt_ns)) / 2,
                             .late_rank = partner->rank,
                             .late_exchange = (size_t)partner->exchange,
                             .is_late_receiver = !is_needed};
}

static struct exchange_key other_side_of(const struct held_exchange *exchange, int64_t rank)
{
    struct exchange_key key = exchange->key;
    key.kind = key.kind == SAMPLED_SEND ? SAMPLED_RECEIVE : SAMPLED_SEND;
    key.peer = (int32_t)rank;
    return key;
}

static bool is_sure_match(const struct held_exchange *one, const struct held_exchange *other)
{
    return other && one->tag == other->tag && one->check == other->check;
}

/* Whether the partner ended a long gap on the channel during the call, with an exchange that this
 * rank does not know, after other tags. The two may then number their messages differently. */
static bool has_stray_exchange(const struct step_sample *step, const struct own_side *own,
                               const struct held_rank *partner, struct exchange_key key)
{
    const struct clock_map *map = clocks_map(step->clocks, (uint64_t)partner->header->sample.clock);
    size_t at = held_seek(partner, &key);
    for (size_t i = at > NEARBY_EXCHANGES ? at - NEARBY_EXCHANGES : 0;
         i < at + NEARBY_EXCHANGES && i < partner->header->exchange_count; i++) {
        const struct held_exchange *other = &partner->exchanges[i];
        key.number = other->key.number;
        if (exchange_keys_compare(&key, &other->key) != 0 || is_sure_match(own->exchange, other) ||
            other->weight_ns < own->exchange->call_ns / 2)
            continue;
        int64_t posted_ns = aligned_ns(map, other->posted_ns);
        struct exchange_key back = other_side_of(other, partner->header->rank);
        if (posted_ns > own->entry_ns && posted_ns <= own->exit_ns &&
            !is_sure_match(other, held_find(own->rank, &back)))
            return true;
    }
    return false;
}

static struct arrival arrival_of(const struct step_sample *step, const struct held_rank *partner,
                                 const struct held_exchange *other, double chance)
{
    uint64_t clock = (uint64_t)partner->header->sample.clock;
    return (struct arrival){aligned_ns(clocks_map(step->clocks, clock), other->posted_ns), clock,
                            chance, (int32_t)partner->header->rank,
                            (int32_t)(other - partner->exchanges)};
}

/* The partner posted it soon after the one before it, which may itself have come late. */
static struct lateness of_long_call(const struct step_sample *step, const struct own_side *own,
                                    const struct held_rank *partner, struct exchange_key key)
{
    if (has_stray_exchange(step, own, partner, key))
        return unknown(own);
    size_t at = held_seek(partner, &key);
    const struct held_exchange *before = at ? &partner->exchanges[at - 1] : NULL;
    key.number = before ? before->key.number : 0;
    if (!before || exchange_keys_compare(&key, &before->key) != 0)
        return not_late(own->chance);
    struct arrival arrival = arrival_of(step, partner, before, 1);
    return wait_for(step, own, own->chance, &arrival, own->exchange->kind != SAMPLED_SEND);
}

/* Many MPIs move data only while both ranks are in a call. So a partner that had posted its side
 * may have held the call up until it came back to complete that. */
static void allow_for_return(const struct own_side *own, int64_t returned_ns,
                             struct lateness *lateness)
{
    if (returned_ns <= own->exit_ns)
        lateness->unsure_ns = fmax(lateness->unsure_ns, time_until(own, returned_ns));
}

/* A sender's account ends where it posted, so only its other calls in the sample can tell that it
 * was in MPI afterwards. Returns its time in the longest of them, from `from_ns` on. */
static int64_t longest_call_before(const struct held_rank *sender, const struct held_exchange *send,
                                   int64_t from_ns)
{
    int64_t longest_ns = 0;
    for (size_t i = 0; i < sender->header->exchange_count; i++) {
        const struct held_exchange *other = &sender->exchanges[i];
        if (other->exit_ns <= from_ns || other->entry_ns >= send->entry_ns)
            continue;
        int64_t ns =
            other->exit_ns - from_ns < other->call_ns ? other->exit_ns - from_ns : other->call_ns;
        longest_ns = ns > longest_ns ? ns : longest_ns;
    }
    return longest_ns;
}

/* Returns when a partner came back, if it may have worked for most of the call's time until then;
 * or 0. */
static int64_t return_of(const struct step_sample *step, const struct own_side *own,
                         const struct held_rank *partner, const struct arrival *arrival,
                         const struct held_exchange *other)
{
    if (other->entry_ns <= other->posted_ns)
        return 0;
    int64_t returned_ns = aligned_ns(clocks_map(step->clocks, arrival->clock), other->entry_ns);
    int64_t ready_ns = own->entry_ns > arrival->posted_ns ? own->entry_ns : arrival->posted_ns;
    int64_t span_ns = returned_ns - ready_ns;
    if (other->kind != SAMPLED_SEND)
        return account_unpack(other->run, SHORT_DIGITS) > span_ns / 2 ? returned_ns : 0;
    if (own->exchange->kind == SAMPLED_PROBE || returned_ns > own->exit_ns || span_ns <= 0 ||
        span_ns <= (own->exit_ns - ready_ns) / SLIGHT)
        return 0;
    return longest_call_before(partner, other, other->entry_ns - span_ns) > span_ns / 2
               ? 0
               : returned_ns;
}

static struct lateness of_message(const struct step_sample *step, const struct own_side *own)
{
    const struct held_exchange *exchange = own->exchange;
    struct exchange_key key = other_side_of(exchange, own->rank->header->rank);
    struct held_rank partner;
    if (!held_fetch(step->shelf, exchange->peer, &partner))
        return unknown(own);
    int64_t threshold_ns = partner.header->sample.threshold_ns[SAMPLE_OF_MESSAGES];
    bool is_long = exchange->call_ns >= threshold_ns;
    const struct held_exchange *other = held_find(&partner, &key);
    if (!other) {
        if (!threshold_ns || !held_vouches_for(&partner, &key) || held_is_open(exchange))
            return unknown(own);
        return is_long ? of_long_call(step, own, &partner, key) : absent(own, threshold_ns);
    }
    if (!is_sure_match(exchange, other))
        return unknown(own);
    struct arrival arrival =
        arrival_of(step, &partner, other, chance_of(other->weight_ns, threshold_ns, own->draw));
    double chance = fmax(arrival.chance, chance_of_telling_absence(own, threshold_ns));
    struct lateness lateness =
        wait_for(step, own, fmin(own->chance, chance), &arrival, exchange->kind != SAMPLED_SEND);
    allow_for_return(own, return_of(step, own, &partner, &arrival, other), &lateness);
    if (is_long && lateness.wait_ns > (double)other->weight_ns)
        lateness.seen = 1; /* in an earlier exchange, if not in this one */
    return lateness;
}

/* Of the members that are known. */
static struct lateness of_members(const struct step_sample *step, const struct own_side *own,
                                  const struct instance *instance, double chance)
{
    const struct held_exchange *exchange = own->exchange;
    int64_t rank = own->rank->header->rank;
    bool is_rooted = exchange->kind == SAMPLED_FROM_ROOT || exchange->kind == SAMPLED_TO_ROOT;
    bool is_root = is_rooted && exchange->peer == rank;
    bool only_gives = is_rooted && is_root == (exchange->kind == SAMPLED_FROM_ROOT);
    const struct arrival *partner = is_rooted && !is_root ? &instance->root : &instance->last;
    bool is_above = exchange->kind == SAMPLED_PREFIX && instance->last_position > exchange->peer;

    struct lateness lateness = not_late(chance);
    if (instance->last.rank == rank)
        return lateness;
    if (partner->rank != NOT_KNOWN && partner->rank != rank && !is_above) {
        lateness = wait_for(step, own, chance, partner, !only_gives && !exchange->may_leave_early);
        lateness.is_late_receiver = only_gives;
    }
    /* MPI passes data on through other members, so any that entered during the call may have held
     * it up. Only the last of them is known. */
    if (lateness.late_rank != instance->last.rank &&
        (exchange->members > 2 || (is_above && instance->last.posted_ns <= own->exit_ns)))
        lateness.unsure_ns = fmax(lateness.unsure_ns, time_until(own, instance->last.posted_ns));
    return lateness;
}

static struct lateness of_collective(const struct step_sample *step, struct own_side *own)
{
    const struct instance *instance = instances_find(step->instances, own->exchange);
    if (!instance)
        return not_late(0);
    if (instance->is_unsure || instance->kept > instance->members)
        return unknown(own);
    int64_t threshold_ns = instances_absent_below_ns(step->instances, instance);
    bool is_complete = instance->kept == instance->members;
    if (!is_complete && (threshold_ns <= 0 || held_is_open(own->exchange))) {
        struct lateness lateness = of_members(step, own, instance, own->chance);
        lateness.unsure_ns = (double)own->exchange->call_ns;
        return lateness;
    }
    double chance = own->chance;
    if (!is_complete)
        chance = absent(own, threshold_ns).chance;
    else if (threshold_ns != NOT_KNOWN)
        chance = fmin(chance,
                      fmax(instance->least_chance, chance_of_telling_absence(own, threshold_ns)));
    if (!chance)
        return not_late(0);
    struct lateness lateness = of_members(step, own, instance, chance);
    allow_for_return(own, instance->returned_ns, &lateness);
    /* Where an absent member counts as unknown, no wait goes unseen. */
    lateness.seen = threshold_ns == NOT_KNOWN ? 1 : lateness.seen;
    return lateness;
}

struct lateness lateness_of(const struct step_sample *step, const struct held_rank *rank,
                            const struct held_exchange *exchange)
{
    const struct wait_sample *sample = &rank->header->sample;
    const struct clock_map *map = clocks_map(step->clocks, (uint64_t)sample->clock);
    bool is_collective = exchange_class(exchange->kind) == SAMPLE_OF_COLLECTIVES;
    int64_t threshold_ns = is_collective ? instances_threshold_ns(step->instances, rank)
                                         : sample->threshold_ns[SAMPLE_OF_MESSAGES];
    double draw = held_draw(exchange);
    struct own_side own = {rank,
                           exchange,
                           aligned_ns(map, exchange->entry_ns),
                           aligned_ns(map, exchange->exit_ns),
                           draw,
                           chance_of(exchange->weight_ns, threshold_ns, draw)};
    return is_collective                       ? of_collective(step, &own)
           : exchange->kind == SAMPLED_ALONE   ? not_late(own.chance)
           : exchange->kind == SAMPLED_UNKNOWN ? unknown(&own)
                                               : of_message(step, &own);
}

static bool has_ended(const struct held_exchange *exchange)
{
    return exchange->entry_ns != NOT_KNOWN && !held_is_open(exchange);
}

/* `taker` cannot have ended before `giver` was posted. */
static void bound(struct clock_bounds *bounds, const struct held_rank *from,
                  const struct held_exchange *giver, const struct held_rank *to,
                  const struct held_exchange *taker, bool is_alone)
{
    if (has_ended(taker))
        clock_bounds_add_message(
            bounds, &(struct clock_message){(uint64_t)from->header->sample.clock,
                                            (uint64_t)to->header->sample.clock, giver->posted_ns,
                                            taker->entry_ns, taker->exit_ns, taker->bytes,
                                            is_alone && taker->requests == 1});
}

static void bound_by_peer(const struct step_sample *step, const struct held_rank *rank,
                          const struct held_exchange *exchange, struct clock_bounds *bounds)
{
    bool is_rooted = exchange_class(exchange->kind) == SAMPLE_OF_COLLECTIVES;
    struct exchange_key key =
        is_rooted ? exchange->key : other_side_of(exchange, rank->header->rank);
    struct held_rank peer;
    if (!held_fetch(step->shelf, exchange->peer, &peer) ||
        peer.header->sample.clock == rank->header->sample.clock)
        return;
    const struct held_exchange *other = held_find(&peer, &key);
    if (!is_sure_match(exchange, other) || (is_rooted && other->kind != exchange->kind))
        return;
    if (exchange->kind == SAMPLED_TO_ROOT)
        bound(bounds, rank, exchange, &peer, other, exchange->members == 2);
    else
        bound(bounds, &peer, other, rank, exchange, exchange->members <= 2);
}

void lateness_bound_clocks(const struct step_sample *step, const struct held_rank *rank,
                           struct clock_bounds *bounds)
{
    const struct wait_sample *sample = &rank->header->sample;
    if (sample->init_exit_ns)
        clock_bounds_add_init(bounds, (uint64_t)sample->clock, sample->init_entry_ns,
                              sample->init_exit_ns);
    for (size_t i = 0; i < rank->header->exchange_count; i++) {
        const struct held_exchange *exchange = &rank->exchanges[i];
        int kind = exchange->kind;
        if (kind == SAMPLED_ALL && has_ended(exchange) && !exchange->may_leave_early)
            clock_bounds_add_meeting(
                bounds, &(struct clock_meeting){(uint64_t)sample->clock, exchange->key.communicator,
                                                (uint64_t)exchange->key.number, exchange->posted_ns,
                                                exchange->exit_ns});
        else if (kind == SAMPLED_RECEIVE || kind == SAMPLED_PROBE ||
                 ((kind == SAMPLED_FROM_ROOT || kind == SAMPLED_TO_ROOT) && exchange->bytes) ||
                 (kind == SAMPLED_SEND && exchange->use != NOT_KNOWN &&
                  rank->uses[exchange->use].kind == USE_OF_SYNCHRONOUS_SEND))
            bound_by_peer(step, rank, exchange, bounds);
    }
}
