/* What a source needs to compare the ranks of a step with each other, before they are merged. Every
 * process of the crew takes part, and reads the same ranks that it will merge. */
#ifndef CREW_CONFERENCE_H
#define CREW_CONFERENCE_H

#include "crew/crew.h"

/* `rank` is as its file has it, and is the visitor's to change. `path` is that file, which has the
 * rank's trace if it was traced; it is NULL for a rank that came from a bundle, which never was. */
typedef void conference_visitor(struct profile *rank, const char *path, void *context);

struct conference {
    const struct crew *crew;
    bool may_have_traces; /* the step was run with `trace` */

    /* Visits this process's ranks, in no fixed order; each rank of the step is one process's at
     * most. `tables` ends with NULL, and names those that are needed beside `launch` and `ranks`.
     * Others may be empty. NULL asks for all. It costs about as much as reading those tables in the
     * merge does. Returns false if the merge has been given up. */
    bool (*read)(struct conference *conference, const char *const *tables,
                 conference_visitor *visit, void *context);

    /* Call it every tenth of a second or so in long work. Returns false if the merge has been given
     * up, as at srun's deadline. */
    bool (*goes_on)(struct conference *conference);

    /* All processes call it together. Returns an empty folder that all of them see, and the same
     * one from then on; it is removed after the merge. Returns NULL in all of them if there is none
     * to be had. A file that one has closed can be read by another after a reduction and a
     * broadcast. */
    const char *(*scratch_folder)(struct conference *conference);
};

#endif
