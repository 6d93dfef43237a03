/* Spools: the user's private folders on this node, where the journals of running steps lie. */
#ifndef LAUNCH_SPOOL_H
#define LAUNCH_SPOOL_H

#include "seal/manifest.h"
#include "util/files.h"

/* Makes the spool of one step, with its manifest, and returns its path. */
char *spool_create(const struct manifest *manifest, struct error *error);

/* Lists the spools whose steps have ended without being sealed. */
void spool_list_abandoned(struct names *spools);

/* Notes that a job has steps in `folder`, for whoever sees the job end on this node. */
void spool_note_job_folder(const char *cluster, const char *job_id, const char *folder);

/* Lists the folders noted for a job, and forgets them. */
void spool_take_job_folders(const char *cluster, const char *job_id, struct names *folders);

#endif
