#include "core/stacks/thinning.h"

enum {
    PRICE_OF_A_TICK = 1000,
    /* In milliseconds. */
    FIRST_PRICE = 100,
    MOST_PRICE = 200, /* a walk that took longer was preempted */
    LONG_LOOK = 50,
    VERY_LONG_LOOK = 1000,
    USUAL_DEBT = 1000, /* beyond which pieces grow, as they must when many threads walk */
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

int64_t ticks_in_a_millisecond(void)
{
    const int64_t ticks = 1 << 24, ns = looks_ns(ticks);
    return ns ? 1000000 * ticks / ns : 1000000;
}

int64_t ticks_in_a_long_look(void)
{
    return LONG_LOOK * ticks_in_a_millisecond();
}

int64_t walk_budget_debt(const struct walk_budget *budget, int64_t now)
{
    int64_t paid_at = __atomic_load_n(&budget->paid_at, __ATOMIC_RELAXED);
    if (!paid_at)
        paid_at = process.journal.header->start_ticks + FIRST_PRICE * ticks_in_a_millisecond();
    return paid_at - now;
}

void walk_budget_charge_for(struct walk_budget *budget, int64_t began, int64_t now)
{
    int64_t price =
        least(most(now - began, 1), MOST_PRICE * ticks_in_a_millisecond() / PRICE_OF_A_TICK) *
        PRICE_OF_A_TICK;
    __atomic_store_n(&budget->price, price, __ATOMIC_RELAXED);
    __atomic_store_n(&budget->paid_at, now + most(walk_budget_debt(budget, now), 0) + price,
                     __ATOMIC_RELAXED);
}

int64_t thinner_weigh(struct thinner *thinner, const struct walk_budget *budget,
                      const struct look *look)
{
    int64_t millisecond = ticks_in_a_millisecond(), debt = walk_budget_debt(budget, look->ended);
    int64_t price = __atomic_load_n(&budget->price, __ATOMIC_RELAXED);
    int64_t usual = price ? least(price, LONG_LOOK * millisecond) : LONG_LOOK * millisecond;
    int64_t mean = most(usual, (debt - USUAL_DEBT * millisecond) / 4);
    if (debt <= 0 || look->weight >= least(mean, VERY_LONG_LOOK * millisecond))
        return look->weight;

    int64_t weight = 0;
    for (thinner->left -= look->weight; thinner->left < 0; thinner->left += thinner->piece) {
        weight += thinner->piece;
        uint64_t random = hash_word((uint64_t)(look->ended + thinner->left));
        thinner->piece = mean / 2 + 1 + (int64_t)(random % (uint64_t)mean);
    }
    return weight;
}
