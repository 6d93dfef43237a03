/* Works out the program's own state from that of a thread that a signal has stopped in a copy. */
#ifndef SAMPLING_TRANSLATOR_RECOVER_H
#define SAMPLING_TRANSLATOR_RECOVER_H

#include "sampling/translator/cache.h"

enum whereabouts whereabouts_of(const struct cache *cache, const mcontext_t *registers);

/* For a thread that is IN_COPY. */
void recover_registers(const struct cache *cache, mcontext_t *registers);

/* Counts the turns that a loop has taken so far, if the thread is in one that would only count them
 * at its end. */
void recover_turns(struct cache *cache, const mcontext_t *registers);

#endif
