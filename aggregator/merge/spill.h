/* Holds one process's rows of the shared tables between reading and writing, when their place in
 * the file and the numbers of the tree's rows are not known yet. Past a bound, they wait in a
 * scratch file that has no name. */
#ifndef MERGE_SPILL_H
#define MERGE_SPILL_H

#include "crew/pack.h"

struct spill {
    const char *folder; /* for the scratch file; TMPDIR serves if it is NULL or cannot */
    int fd;
    bool is_stuck; /* no more can be written, so the rest stays in memory */
    uint64_t bytes_in_file;
    struct bytes latest;
};

void spill_init(struct spill *spill, const char *folder);
void spill_destroy(struct spill *spill);

/* Takes the rows out of the step's shared tables. They must all be of that rank. */
void spill_add(struct spill *spill, int64_t rank, struct profile *step);

static inline uint64_t spill_size(const struct spill *spill)
{
    return spill->bytes_in_file + spill->latest.size;
}

/* Gets a step that holds only what one spill_add took. It may change or take the rows. */
typedef void spill_visitor(int64_t rank, struct profile *rows, void *context);

/* Visits each rank, as often as it is called. Returns 0, or the errno of a failed read. */
int spill_replay(const struct spill *spill, spill_visitor *visit, void *context);

#endif
