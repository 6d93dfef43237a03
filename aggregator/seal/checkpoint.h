/* Checkpoints: what a running step's ranks on this node have recorded so far, in one file that
 * stands in for theirs until those exist. */
#ifndef SEAL_CHECKPOINT_H
#define SEAL_CHECKPOINT_H

#include "spool/manifest.h"
#include "util/files.h"

struct open_spool;

/* Writes one for each of a spool's launches, and adds their steps' folders to `written`. */
int checkpoints_write(const struct open_spool *spool, struct names *written, struct error *error);

/* Removes those of a spool that has been sealed into the folders in `sealed`. */
void checkpoints_remove(const char *spool, const char *node, const struct names *sealed);

/* Writing one takes some of the job's memory. */
bool checkpoint_has_room(const struct manifest *manifest, double resident_bytes);

#endif
