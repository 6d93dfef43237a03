/* Which looks get a walk of the stack, so that walks take about a thousandth of the time.
 *
 * A look that is long, or that comes when earlier walks have been paid for, is walked and stands
 * for itself. The others' weights are put in a row, which is cut at random into pieces that are
 * each worth a walk. The look at a cut stands for the piece. So no time is lost but the last piece,
 * none is made up, and every tick has the same chance. */
#ifndef CORE_STACKS_THINNING_H
#define CORE_STACKS_THINNING_H

#include "core/looks.h"

/* What a process has spent on walks for one purpose. It starts as zeros. Threads race for it, which
 * at worst lets a walk go unpaid. */
struct walk_budget {
    int64_t paid_at; /* when the time that has passed makes up for all walks so far */
    int64_t price;   /* the time that makes up for the latest */
};

/* One thread's row. It starts as zeros. */
struct thinner {
    int64_t piece, left;
};

int64_t ticks_in_a_millisecond(void);

/* One of this weight is walked, unless deep stacks or many threads have run up a debt. */
int64_t ticks_in_a_long_look(void);

/* Returns the time that is still to pass. A process starts in debt for its first walk, which takes
 * pages and finds modules; so one that is brief makes none. */
int64_t walk_budget_debt(const struct walk_budget *budget, int64_t now);

void walk_budget_charge_for(struct walk_budget *budget, int64_t began, int64_t now);

/* A walk that began then has just ended. */
static inline void walk_budget_charge(struct walk_budget *budget, int64_t began)
{
    walk_budget_charge_for(budget, began, process_now());
}

/* Returns the time that a walk at this look would stand for, or 0 if there is to be none. */
int64_t thinner_weigh(struct thinner *thinner, const struct walk_budget *budget,
                      const struct look *look);

#endif
