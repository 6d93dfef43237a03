/* What messages and collectives share: their lock, and offering an exchange to the sample. */
#ifndef MPI_WAITS_OFFERS_H
#define MPI_WAITS_OFFERS_H

#include "mpi/waits/exchanges.h"

#include <pthread.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))
#define USUALLY(condition) __builtin_expect(!!(condition), 1)

/* A send of so little does not wait for its receive. A receiver that is late for such a header
 * holds its sender up only in the next message, so a larger one's gap reaches back to the last
 * large one. */
enum {
    SMALL_BYTES = 256
};

extern pthread_mutex_t offers_mutex __attribute__((visibility("hidden")));

static inline bool lock(void)
{
    return mpi_concurrent && pthread_mutex_lock(&offers_mutex) == 0;
}

static inline void unlock(bool is_locked)
{
    if (is_locked)
        pthread_mutex_unlock(&offers_mutex);
}

/* What to add to a recorded time. It is negative during a pause. */
static inline int64_t paused_ticks(void)
{
    return __atomic_load_n(&process.pause, __ATOMIC_RELAXED);
}

static inline int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* `call` is NULL if it is only posted. The account of a receive is of the time from `met` to the
 * call that completes it; any other's ends where it was posted. */
uint16_t offer_slowly(struct thread *thread, const struct exchange *exchange,
                      const struct completing_call *call, int64_t weight, int64_t met);

void keep_without_number(enum sampled_kind kind, const struct completing_call *call,
                         uint32_t number);

/* Returns 0 if the call is not counted. */
static inline int64_t steady_entry(const struct completing_call *call)
{
    int64_t pause = paused_ticks();
    return call->node && pause >= 0 ? call->entered + pause : 0;
}

ALWAYS_INLINE void offer_without_number(enum sampled_kind kind, const struct completing_call *call)
{
    uint32_t number = ++sample.unnumbered;
    if (call->node && sample_wants(SAMPLE_OF_MESSAGES, exchange_bits(0, number, 0), call->ticks))
        keep_without_number(kind, call, number);
}

ALWAYS_INLINE bool is_wanted(const struct exchange *exchange, int64_t weight)
{
    enum sample_class class = exchange_class(exchange->kind);
    uint32_t check = class == SAMPLE_OF_MESSAGES ? exchange->check : 0;
    return sample_wants(class, exchange_bits(exchange->communicator, exchange->number, check),
                        weight);
}

/* So that one which is never completed is there for its partner. */
ALWAYS_INLINE void offer_posted(struct thread *thread, struct exchange *exchange)
{
    int64_t gap = exchange->posted - exchange->since;
    exchange->slot = 0;
    if (!USUALLY(!is_wanted(exchange, gap)))
        exchange->slot = offer_slowly(thread, exchange, NULL, gap, 0);
}

#endif
