/* System calls of the copies. They are made from the module's own code, which has unwind tables,
 * so a thread that waits in one can be cancelled or debugged, and holds no address of a copy. */
#ifndef SAMPLING_TRANSLATOR_SYSTEM_CALL_H
#define SAMPLING_TRANSLATOR_SYSTEM_CALL_H

#include "sampling/translator/cache.h"

enum {
    RED_ZONE = 128
};

/* The module's code from the first to the last; and two instructions that only return. */
extern const uint8_t system_call_begin[], system_call_end[], system_call_return[], plain_return[];

void system_calls_start(struct cache *cache);

/* `is_last` says that its function returns with the next instruction. */
void system_call_emit(struct cache *cache, const struct instruction *call, bool is_last);

#endif
