/* The code that leads from one block to the next. A call pushes the original return address, so
 * the stack looks as it would have; a return then looks that address up, as a computed jump does.
 *
 * Where a copy is missing, the thread sends itself the host's signal. The kernel then saves all its
 * state and gives the translator a stack, out of the reach of the program's own signals. If that
 * signal is blocked, the thread just goes on in the original. */
#ifndef SAMPLING_TRANSLATOR_TRANSFERS_H
#define SAMPLING_TRANSLATOR_TRANSFERS_H

#include "sampling/translator/cache.h"

/* As tally_shape has it. */
enum {
    COST_OF_CALL = 2,
    COST_OF_LOOK_UP = 20,
};

/* Emits the routines of a new cache. */
void transfers_start(struct cache *cache);

/* Ends a jump whose opcode has been emitted, with the way to `target`. */
void transfer_link(struct cache *cache, uintptr_t target);

void transfer_to(struct cache *cache, uintptr_t target);

/* The thread goes on in the original, at `pc`. */
void transfer_to_original(struct cache *cache, uintptr_t pc);

/* For the last instruction of a block. A branch that is not taken goes on with what comes next. */
void transfer_by(struct cache *cache, const struct instruction *instruction);

/* Emits where look-ups of `target` arrive. They go on with what comes next, or in the original. */
void transfer_landing(struct cache *cache, uintptr_t target, bool leaves);

#endif
