/* Copies the program's code into a cache, a block at a time, with the probes that count it. */
#ifndef SAMPLING_TRANSLATOR_TRANSLATE_H
#define SAMPLING_TRANSLATOR_TRANSLATE_H

#include "sampling/translator/cache.h"

enum purpose {
    FOR_JUMP,
    FOR_LOOK_UP_TOO,
    /* The rest of a block that a signal came in. It is not counted, and lasts until the next call.
     */
    FOR_LEAD_IN,
};

/* Returns where a thread that is at `pc` goes on, or NULL if that must run in place. It may reset
 * the cache, and then sets `*was_reset`. */
const uint8_t *translate(struct cache *cache, uintptr_t pc, enum purpose purpose, bool *was_reset);

#endif
