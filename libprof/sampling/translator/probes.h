/* The code that counts. Each probe leaves the program's state as it found it, at `pc`. */
#ifndef SAMPLING_TRANSLATOR_PROBES_H
#define SAMPLING_TRANSLATOR_PROBES_H

#include "sampling/translator/cache.h"

/* What they add to a run of a block, as tally_shape has it. */
enum {
    COST_OF_INCREMENT = 1,
    COST_OF_CAREFUL_INCREMENT = 5,
    COST_OF_ELEMENTS = 12,
};

/* The first is for just before an instruction that overwrites the flags. */
void probe_runs(struct cache *cache, uintptr_t pc, uint64_t *count);
void probe_runs_carefully(struct cache *cache, uintptr_t pc, uint64_t *count);

/* `flags` are those of the marks around it. */
void probe_elements(struct cache *cache, uintptr_t pc, unsigned flags,
                    const struct elements *elements, uint64_t *count);

/* Before and after a block that loops on itself. */
void probe_loop_entry(struct cache *cache, const struct block *block);
void probe_loop_exit(struct cache *cache, uintptr_t pc, const struct block *block);

#endif
