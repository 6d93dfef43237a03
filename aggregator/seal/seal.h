/* Sealing: turns the journals in a spool into rank files, and only then removes them. */
#ifndef SEAL_SEAL_H
#define SEAL_SEAL_H

#include "model/rows.h"
#include "util/files.h"

/* Seals a spool whose tasks have ended, and adds the path of each step's folder to `sealed`. On
 * failure the spool stays whole, and sealing it again is safe. Traces come last, into files that
 * replace those without: failing to write one costs only itself. With `has_cores`, the job has only
 * just ended, and roofs may be measured on its cores. */
int seal_spool(const char *path, bool has_cores, struct names *sealed, struct error *error);

/* Seals spools that were held, as time allows. The rest are left to recovery. */
void seal_spools(const struct names *paths);

/* For a spool whose step is running: writes its checkpoints (seal/checkpoint.h), adds their steps'
 * folders to `written`, and seals the job's held steps once it has run for long enough. */
int seal_checkpoint(const char *path, struct names *written, struct error *error);

/* A copy of part of a journal, which a running process has put in its spool. */
struct excerpt {
    const char *spool, *name;
    const char *folder, *launch_id; /* of the profile that it goes to */
    int64_t rank, ranks;
    const struct table *settings; /* which override the spool's */
};

/* Writes its rank's file, with its trace, and returns the step's folder; or NULL. */
char *seal_excerpt(const struct excerpt *excerpt, struct error *error);

/* Says that this process will be killed after so many seconds from now. Naming samples gets part of
 * that, and so do traces. */
void seal_set_deadline(double seconds);

#endif
