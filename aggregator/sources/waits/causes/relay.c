#include "sources/waits/causes/relay.h"

#include "util/alloc.h"

#include <stdlib.h>

enum {
    MOST_WAITS = 64,
    MOST_SEARCHED = 64,
    TIMES_BITS = 24,
    ALIKE = 4,  /* calls whose lengths are within this factor */
    SLIGHT = 8, /* an eighth */
};

/* The waits that a rank had within one of its accounts. */
struct sources {
    size_t count;
    struct source_link {
        uint32_t link;
        int64_t ns;
    } each[MOST_WAITS + 1];
    int64_t waited_ns, in_calls_ns;
    uint32_t release; /* the one after which its last run of work began, or NO_LINK */
};

static int64_t within(int64_t value, int64_t most)
{
    return value <= 0 || most <= 0 ? 0 : value < most ? value : most;
}

static const struct link *link_at(const struct relay *relay, size_t index)
{
    return table_row(&relay->links->rows, index);
}

/* The place in by_waiter after the rank's last link before that one. */
static size_t place_after(const struct relay *relay, int32_t rank, size_t before)
{
    size_t low = 0, high = relay->links->rows.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2, index = relay->by_waiter[middle];
        int32_t waiter = link_at(relay, index)->waiter;
        if (waiter < rank || (waiter == rank && index < before))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns the rank's earlier wait in that call whose length is nearest, or NO_LINK. One that was
 * sure to be sampled is no stand-in: any like it would have been sampled too. */
static uint32_t find_like(const struct relay *relay, int32_t rank, size_t place, int32_t node,
                          int64_t call_ns, bool as_stand_in)
{
    uint32_t best = NO_LINK;
    int64_t best_off = INT64_MAX;
    for (size_t tries = 0; place && tries < MOST_SEARCHED; tries++) {
        const struct link *link = link_at(relay, relay->by_waiter[--place]);
        if (link->waiter != rank)
            break;
        int64_t off = llabs(link->call_ns - call_ns);
        if (link->node == node && off < best_off && link->call_ns <= ALIKE * call_ns &&
            call_ns <= ALIKE * link->call_ns &&
            (!as_stand_in || link->stands_for_ns > link->wait_ns)) {
            best = relay->by_waiter[place];
            best_off = off;
        }
    }
    return best;
}

static void add_source(struct sources *sources, uint32_t link, int64_t ns)
{
    sources->each[sources->count++] = (struct source_link){link, ns};
    sources->waited_ns += ns;
}

/* Each rank's account begins as it left a call, and one of them may have been held up in that by a
 * third. So both are taken from the earlier of the two beginnings. */
static int64_t common_since_ns(const struct link *link)
{
    int64_t late_ns = side_since_ns(&link->of_late), waiter_ns = side_since_ns(&link->of_waiter);
    return late_ns < waiter_ns ? late_ns : waiter_ns;
}

static void add_stand_in(const struct relay *relay, int32_t rank, size_t place,
                         const struct link_side *side, int64_t unsampled_ns,
                         struct sources *sources)
{
    int64_t release_ns = side_call_ns(side);
    bool is_release = sources->release == NO_LINK;
    uint32_t index = find_like(relay, rank, place, side->call_node,
                               is_release ? release_ns : within(release_ns, unsampled_ns), true);
    if (index == NO_LINK)
        return;
    const struct link *like = link_at(relay, index);
    add_source(sources, index, delay_share(unsampled_ns, like->wait_ns, like->call_ns));
    if (is_release && unsampled_ns > release_ns / SLIGHT)
        sources->release = index;
}

/* Of either side of a link. */
static void find_sources(const struct relay *relay, size_t of_link, bool is_late,
                         struct sources *sources)
{
    const struct link *own = link_at(relay, of_link);
    const struct link_side *side = is_late ? &own->of_late : &own->of_waiter;
    int32_t rank = is_late ? own->late : own->waiter;
    int64_t since_ns = common_since_ns(own), release_ns = side_call_ns(side);
    sources->count = 0;
    sources->waited_ns = 0;
    sources->in_calls_ns =
        side_in_calls_ns(side) + within(side_since_ns(side) - since_ns, release_ns);
    sources->release = NO_LINK;
    int64_t unsampled_ns = sources->in_calls_ns;
    size_t end = place_after(relay, rank, of_link);
    for (size_t place = end; place-- && end - place <= MOST_WAITS;) {
        uint32_t index = relay->by_waiter[place];
        const struct link *link = link_at(relay, index);
        if (link->waiter != rank || link->entry_ns + link->call_ns <= since_ns)
            break;
        if (link->entry_ns + link->call_ns / 2 >= side->until_ns)
            continue;
        unsampled_ns -= within(link->entry_ns + link->call_ns - since_ns, link->call_ns);
        if (link->end_ns <= since_ns)
            continue;
        add_source(sources, index, within(link->end_ns - since_ns, link->wait_ns));
        if (sources->release == NO_LINK && link->node == side->call_node &&
            2 * link->call_ns > release_ns)
            sources->release = index;
    }
    if (unsampled_ns > sources->in_calls_ns / SLIGHT)
        add_stand_in(relay, rank, end, side, unsampled_ns, sources);
}

/* Links form a forest, in which the parent of each is the wait that released its late rank. */
struct kin {
    uint32_t parent, first_child, next_sibling;
    /* The nearest ancestor whose late rank is this link's waiter: there the chain has come round.
     */
    uint32_t round;
    uint32_t hidden;  /* the ancestor with the same late rank, while this one is being visited */
    int64_t depth_ns; /* the time along the chain from its start to this link's end */
};

static void find_parents(const struct relay *relay, struct kin *kin)
{
    for (size_t i = 0; i < relay->links->rows.count; i++) {
        const struct link *link = link_at(relay, i);
        struct sources sources;
        find_sources(relay, i, true, &sources);
        kin[i] = (struct kin){sources.release, NO_LINK, NO_LINK, NO_LINK, NO_LINK};
        if (sources.release == NO_LINK)
            continue;
        struct kin *parent = &kin[sources.release];
        const struct link *release = link_at(relay, sources.release);
        kin[i].depth_ns = add_counts(parent->depth_ns, release->call_ns - release->wait_ns +
                                                           side_run_ns(&link->of_late));
        kin[i].next_sibling = parent->first_child;
        parent->first_child = (uint32_t)i;
    }
}

/* One walk through the forest, which knows each rank's latest link on the way down. */
static void find_rounds(const struct relay *relay, struct kin *kin)
{
    size_t count = relay->links->rows.count, ranks = 1;
    FOR_EACH_ROW (const struct link, link, &relay->links->rows) {
        size_t highest = (size_t)(link->late > link->waiter ? link->late : link->waiter);
        ranks = highest >= ranks ? highest + 1 : ranks;
    }
    uint32_t *latest = xcalloc(ranks, sizeof *latest);
    for (size_t rank = 0; rank < ranks; rank++)
        latest[rank] = NO_LINK;
    for (uint32_t root = 0; root < count; root++) {
        for (uint32_t at = kin[root].parent == NO_LINK ? root : NO_LINK; at != NO_LINK;) {
            const struct link *link = link_at(relay, at);
            kin[at].round = latest[link->waiter];
            kin[at].hidden = latest[link->late];
            latest[link->late] = at;
            uint32_t next = kin[at].first_child;
            for (; next == NO_LINK && at != NO_LINK; at = kin[at].parent) {
                latest[link_at(relay, at)->late] = kin[at].hidden;
                next = kin[at].next_sibling;
            }
            at = next;
        }
    }
    free(latest);
}

/* If the chain behind the late rank leads back to something that the waiter sent within its own
 * account, the two last met there. Returns the waiter's work since then, or else NOT_KNOWN. */
static int64_t work_since_round(const struct relay *relay, const struct kin *kin, size_t index)
{
    if (kin[index].round == NO_LINK)
        return NOT_KNOWN;
    const struct link *link = link_at(relay, index), *sent = link_at(relay, kin[index].round);
    const struct link_side *waiter = &link->of_waiter;
    int64_t run_ns = side_run_ns(waiter), call_ns = side_call_ns(waiter);
    int64_t length_ns = waiter->until_ns - side_since_ns(waiter), slack_ns = link->wait_ns / SLIGHT;
    int64_t gap_ns = waiter->until_ns - sent->of_late.until_ns;
    if (gap_ns > length_ns + slack_ns) { /* too long ago, unless the chain has stand-ins */
        gap_ns = kin[index].depth_ns - kin[kin[index].round].depth_ns - link->wait_ns;
        if (gap_ns > length_ns + slack_ns)
            return NOT_KNOWN;
        /* That adds up the scatter of every link, which this does not. */
        int64_t after_ns = within(run_ns - side_run_ns(&sent->of_late), INT64_MAX);
        gap_ns = llabs(gap_ns - after_ns) <= slack_ns ? after_ns : gap_ns;
    }
    gap_ns = gap_ns > run_ns + call_ns ? gap_ns - call_ns : within(gap_ns, run_ns);
    return within(gap_ns, side_work_ns(waiter));
}

/* Whether the late rank's last long call was a wait, and not a transfer. */
static int64_t waited_before_run(const struct relay *relay, size_t index, uint32_t release)
{
    const struct link *link = link_at(relay, index);
    int64_t call_ns = side_call_ns(&link->of_late);
    if (release == NO_LINK)
        release = find_like(relay, link->late, place_after(relay, link->late, index),
                            link->of_late.call_node, call_ns, false);
    const struct link *like = release == NO_LINK ? NULL : link_at(relay, release);
    return like ? delay_share(call_ns, like->wait_ns, like->call_ns) : 0;
}

/* Returns NOT_KNOWN unless the side's recent work began at about that time. */
static int64_t work_since(const struct relay *relay, const struct link_side *side, int64_t since_ns,
                          int64_t slack_ns)
{
    struct spell spells[ACCOUNT_ITEMS];
    int64_t ns = side_recent_conduct(relay->links, side, spells).work_ns;
    return ns >= 0 && llabs(side->until_ns - since_ns - ns) <= slack_ns ? ns : NOT_KNOWN;
}

/* Between ranks that send in turn, the whole accounts reach back past their last meeting. */
static void judge_by_recent_work(const struct relay *relay, const struct link *link,
                                 const struct link *before, struct judgement *judgement)
{
    int64_t slack_ns = side_work_ns(&link->of_late) / SLIGHT;
    int64_t late_ns =
        work_since(relay, &link->of_late, before->entry_ns + before->call_ns, slack_ns);
    int64_t waiter_ns = work_since(relay, &link->of_waiter, before->end_ns, slack_ns);
    if (late_ns == NOT_KNOWN || waiter_ns == NOT_KNOWN)
        return;
    judgement->own_ns = within(late_ns - waiter_ns, link->wait_ns);
    judgement->passed_ns = 0;
    judgement->have_just_met = true;
}

/* Extra work held nobody up if the late rank then had to wait for longer than that. Otherwise every
 * rank of a chain would be charged for its noise. */
static void excuse_work_before_release(const struct relay *relay, const struct link *link,
                                       struct judgement *judgement)
{
    int64_t before_ns = judgement->own_ns - side_run_ns(&link->of_late);
    if (judgement->release == NO_LINK || before_ns <= 0 || judgement->passed_ns < before_ns ||
        link_at(relay, judgement->release)->wait_ns < before_ns)
        return;
    judgement->own_ns -= before_ns;
    judgement->passed_ns += before_ns;
}

static struct judgement judge(const struct relay *relay, const struct kin *kin, size_t index)
{
    const struct link *link = link_at(relay, index);
    const struct link_side *late = &link->of_late, *waiter = &link->of_waiter;
    struct sources of_late, of_waiter;
    find_sources(relay, index, true, &of_late);
    find_sources(relay, index, false, &of_waiter);
    struct delay delay =
        delay_explain(link->wait_ns,
                      &(struct conduct){.work_ns = side_work_ns(late),
                                        .waited_ns = of_late.waited_ns - of_waiter.waited_ns},
                      &(struct conduct){.work_ns = side_work_ns(waiter)});
    struct judgement judgement = {delay.own_ns, delay.passed_ns, .release = of_late.release,
                                  .round = NO_LINK};
    int64_t transfer_ns =
        of_late.in_calls_ns - of_late.waited_ns - (of_waiter.in_calls_ns - of_waiter.waited_ns);
    int64_t run_ns = side_run_ns(late), waiter_work_ns = work_since_round(relay, kin, index);
    if (waiter_work_ns != NOT_KNOWN) {
        const struct link *release = link_at(relay, of_late.release);
        /* A wait that polls may have ended long after its last long call. */
        run_ns = within(run_ns, late->until_ns - release->entry_ns - release->call_ns);
        judgement.own_ns = within(run_ns - waiter_work_ns, link->wait_ns);
        transfer_ns = within(release->call_ns - release->wait_ns, link->wait_ns - judgement.own_ns);
        /* What the late rank waited before it got the waiter's own message held nobody up. */
        judgement.passed_ns =
            release->late == link->waiter
                ? 0
                : within(link->wait_ns - judgement.own_ns - transfer_ns, of_late.waited_ns);
        judgement.is_alone = waiter_work_ns <= run_ns / SLIGHT;
        int64_t between_ns = relay->judgements[of_late.release].chain_ns -
                             relay->judgements[kin[index].round].chain_ns;
        if (judgement.passed_ns && between_ns >= judgement.passed_ns - judgement.passed_ns / SLIGHT)
            judgement.round = kin[index].round;
        judgement.have_just_met = release->late == link->waiter;
    } else {
        waiter_work_ns = side_work_ns(waiter);
        excuse_work_before_release(relay, link, &judgement);
        const struct link *before = of_late.count ? link_at(relay, of_late.each[0].link) : NULL;
        if (before && before->late == link->waiter)
            judge_by_recent_work(relay, link, before, &judgement);
    }
    judgement.transfer_ns =
        within(transfer_ns, link->wait_ns - judgement.own_ns - judgement.passed_ns);
    judgement.chain_ns =
        add_counts(judgement.own_ns + judgement.transfer_ns,
                   of_late.release == NO_LINK ? 0 : relay->judgements[of_late.release].chain_ns);
    if (judgement.own_ns && delay_is_turn(INT64_MAX, run_ns, waiter_work_ns) &&
        delay_is_turn(waited_before_run(relay, index, of_late.release), run_ns, waiter_work_ns))
        judgement.in_turn_ns = within(run_ns, judgement.own_ns);
    return judgement;
}

struct relay relay_find(const struct links *links)
{
    size_t count = links->rows.count;
    struct relay relay = {links, xcalloc(count + 1, sizeof *relay.judgements),
                          xcalloc(count + 1, sizeof *relay.by_waiter)};
    int64_t *keys = xcalloc(count + 1, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = (int64_t)link_at(&relay, i)->waiter << 32 | (int64_t)i;
    qsort(keys, count, sizeof *keys, compare_integers);
    for (size_t i = 0; i < count; i++)
        relay.by_waiter[i] = (uint32_t)keys[i];
    free(keys);

    struct kin *kin = xcalloc(count + 1, sizeof *kin);
    find_parents(&relay, kin);
    find_rounds(&relay, kin);
    for (size_t i = 0; i < count; i++)
        relay.judgements[i] = judge(&relay, kin, i);
    free(kin);
    return relay;
}

void relay_destroy(struct relay *relay)
{
    free(relay->judgements);
    free(relay->by_waiter);
}

static int64_t capped(__int128 value, int64_t most)
{
    return value < most ? (int64_t)value : most;
}

int64_t relay_received_part(const struct relay *relay, size_t index, int64_t part_ns,
                            const struct received *received)
{
    return add_counts(delay_share(received->ns, part_ns, link_at(relay, index)->wait_ns),
                      capped((__int128)part_ns * received->times >> TIMES_BITS, INT64_MAX));
}

/* Short waits before a much longer one held nobody up: without them, that would have been longer.
 */
static void drop_waits_before_release(struct sources *sources)
{
    size_t at = 0;
    int64_t kept_ns = 0;
    for (; at < sources->count && sources->each[at].link != sources->release; at++)
        kept_ns += sources->each[at].ns;
    if (at == sources->count)
        return;
    kept_ns += sources->each[at].ns;
    if (sources->waited_ns - kept_ns <= sources->each[at].ns / ALIKE) {
        sources->count = at + 1;
        sources->waited_ns = kept_ns;
    }
}

void relay_pass_on(const struct relay *relay, size_t index, int64_t direct_ns,
                   struct received *received)
{
    const struct judgement *judgement = &relay->judgements[index];
    int64_t ns = delay_share(add_counts(direct_ns, received[index].ns), judgement->passed_ns,
                             link_at(relay, index)->wait_ns);
    if (judgement->release != NO_LINK)
        received[judgement->release].times += received[index].times;
    received[index] = (struct received){0};
    if (!ns)
        return;
    if (judgement->round != NO_LINK) { /* all links between the two get it, in two steps */
        int64_t between_ns = relay->judgements[judgement->release].chain_ns -
                             relay->judgements[judgement->round].chain_ns;
        int64_t times = capped(((__int128)ns << TIMES_BITS) / between_ns,
                               INT64_MAX / (int64_t)relay->links->rows.count);
        received[judgement->release].times += times;
        received[judgement->round].times -= times;
        return;
    }
    struct sources sources;
    find_sources(relay, index, true, &sources);
    drop_waits_before_release(&sources);
    int64_t sum = 0, given = 0;
    for (const struct source_link *to = sources.each; to < sources.each + sources.count; to++) {
        int64_t part = delay_share(ns, sum += to->ns, sources.waited_ns) - given;
        received[to->link].ns = add_counts(received[to->link].ns, part);
        given += part;
    }
}
