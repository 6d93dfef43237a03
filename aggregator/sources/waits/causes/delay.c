#include "sources/waits/causes/delay.h"

enum {
    NEXT_TO_NOTHING = 8, /* an eighth */
};

static int64_t within(int64_t value, int64_t most)
{
    return value <= 0 || most <= 0 ? 0 : value < most ? value : most;
}

int64_t delay_share(int64_t value, int64_t part, int64_t whole)
{
    return part <= 0 ? 0 : part >= whole ? value : (int64_t)((__int128)value * part / whole);
}

struct delay delay_explain(int64_t wait_ns, const struct conduct *late,
                           const struct conduct *waiter)
{
    int64_t own_ns = within(late->work_ns - waiter->work_ns, wait_ns);
    return (struct delay){own_ns, within(wait_ns - own_ns, late->waited_ns)};
}

bool delay_is_turn(int64_t waited_ns, int64_t late_work_ns, int64_t waiter_work_ns)
{
    int64_t little_ns = late_work_ns / NEXT_TO_NOTHING;
    return waited_ns > little_ns && waiter_work_ns <= little_ns;
}

static size_t spell_count(const struct conduct *conduct)
{
    return conduct->count < MOST_SPELLS ? conduct->count : MOST_SPELLS;
}

/* Of one part, or with -1 of all. */
static int64_t time_in(const struct conduct *conduct, uint64_t region, int64_t doing)
{
    int64_t ns = 0;
    for (const struct spell *spell = conduct->spells, *end = spell + spell_count(conduct);
         spell < end; spell++)
        if (spell->region == region && (doing < 0 || spell->doing == doing))
            ns += spell->ns;
    return ns;
}

static int64_t unlisted_ns(const struct conduct *conduct)
{
    int64_t ns = conduct->work_ns;
    for (size_t i = 0; i < spell_count(conduct); i++)
        ns -= conduct->spells[i].ns;
    return within(ns, INT64_MAX);
}

/* Each spell's part of what its region took longer. Comparing whole regions first keeps one that
 * took as long in both ranks from being blamed because its parts differ. */
static int64_t find_excesses(const struct conduct *late, const struct conduct *waiter,
                             int64_t *excesses)
{
    size_t count = spell_count(late);
    int64_t more[MOST_SPELLS], total = 0;
    for (size_t i = 0; i < count; i++) {
        const struct spell *spell = &late->spells[i];
        more[i] = within(spell->ns - time_in(waiter, spell->region, spell->doing), INT64_MAX);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t region = late->spells[i].region;
        int64_t all_more = 0, others_ns = time_in(waiter, region, -1);
        for (size_t j = 0; j < count; j++)
            all_more += late->spells[j].region == region ? more[j] : 0;
        if (!others_ns)
            others_ns = within(waiter->most_unlisted_ns, unlisted_ns(waiter));
        int64_t longer_ns = within(time_in(late, region, -1) - others_ns, INT64_MAX);
        total += excesses[i] = delay_share(longer_ns, more[i], all_more);
    }
    return total;
}

int64_t delay_divide(int64_t ns, const struct conduct *late, const struct conduct *waiter,
                     int64_t *shares)
{
    for (size_t i = 0; i < late->count; i++)
        shares[i] = 0;
    int64_t listed_ns = find_excesses(late, waiter, shares);
    int64_t unnamed_ns = within(unlisted_ns(late) - unlisted_ns(waiter), INT64_MAX);
    int64_t net_ns = late->work_ns - waiter->work_ns;
    int64_t whole = listed_ns + unnamed_ns > net_ns ? listed_ns + unnamed_ns : net_ns;
    int64_t sum = 0, given = 0;
    for (size_t i = 0; i < spell_count(late); i++) {
        sum += shares[i];
        given += shares[i] = delay_share(ns, sum, whole) - given;
    }
    return ns - given;
}
