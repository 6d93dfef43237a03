/* The journal's table of what was counted. Threads share it with no lock, but to add a record.
 * Every function is safe in a signal handler, needs the journal to exist, and may change errno. */
#ifndef SAMPLING_FLOPS_TALLIES_H
#define SAMPLING_FLOPS_TALLIES_H

#include "core/stacks/modules.h"
#include "sampling/flops/records.h"

/* Who adds, and for which region. */
struct tallier {
    struct peeker peeker;
    uint32_t region;
    unsigned number;
};

/* Returns the process's totals, or NULL if there is no room for them. */
struct journal_flop_windows *tallies_totals(void);

/* `module` may be NULL. `*hint` is 0 at first, and speeds up the next call with the same shape. */
void tallies_add(struct tallier *tallier, struct module *module, const struct tally_shape *shape,
                 uint64_t count, uint32_t *hint);

/* For the child of a fork. */
void tallies_forget(void);

#endif
