/* The sentences that tell of a hang. */
#ifndef ANALYSIS_HANG_WORDS_H
#define ANALYSIS_HANG_WORDS_H

#include "analysis/gaps.h"
#include "analysis/hang/waits.h"

/* Each returns the text, to be freed, and adds the ranks that it blames to `awaited`. `held` is how
 * many ranks the hang holds up in all. */

/* `waiter` waits for a rank that is the cause. */
char *tell_of_cause(const struct waits *s, const struct waiter *waiter, size_t held,
                    struct rank_set *awaited);

/* `first` is in the cycle. */
char *tell_of_cycle(const struct waits *s, const struct waiter *first, bool is_certain, size_t held,
                    struct rank_set *awaited);

/* `other` is in another call of the same collective. */
char *tell_of_mismatch(const struct waits *s, const struct waiter *waiter,
                       const struct waiter *other, struct rank_set *awaited);

#endif
