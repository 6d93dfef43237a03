/* Whether anybody still uses a spool. It goes by process ids, so no lock has to be held. */
#ifndef SPOOL_LIVENESS_H
#define SPOOL_LIVENESS_H

#include "spool/manifest.h"

enum spool_state {
    SPOOL_IN_USE,  /* or it cannot be told from here */
    SPOOL_ENDING,  /* its tasks have ended, and it is probably being sealed */
    SPOOL_LEFT,    /* sealing it has failed, or whoever was to do that is gone */
    SPOOL_REMNANT, /* it has no manifest: it is being made, or was when that was cut off */
};

/* Fills in where the manifest's supervisor runs. The text lasts as long as the process. */
void liveness_describe_place(struct manifest *manifest);

/* Records that sealing has been tried in vain. Only the first time counts for a spool's age. */
void spool_mark_left(const char *spool);

enum spool_state spool_state_of(const char *spool);

/* The same, for one whose manifest is at hand. */
enum spool_state spool_state_by(const char *spool, const struct manifest *manifest);

bool process_is_running(int64_t pid);

#endif
