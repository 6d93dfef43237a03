/* Spools: the user's private folders on this node, where the journals of running steps lie.
 * `parent` is always the folder that the site names; the built-in ones are tried after it. */
#ifndef SPOOL_SPOOL_H
#define SPOOL_SPOOL_H

#include "spool/manifest.h"
#include "util/files.h"

#define SPOOL_HOME_PREFIX "jobprof-"
#define SPOOL_PREFIX "spool-"
#define NOTE_PREFIX "job-"

/* Lists the folders that hold users' spools, in the order that they are tried. */
void spool_list_parents(const char *parent, struct names *parents);

/* Makes the spool of one step, with its manifest, and returns its path. */
char *spool_create(const char *parent, const struct manifest *manifest, struct error *error);

/* Makes the folder of a spool again, empty, if it has been removed. Returns whether it is there. */
bool spool_remake(const char *spool);

/* Returns the parent that a spool was made in. */
char *spool_parent_of(const char *spool);

/* systemd's RemoveIPC empties a user's /dev/shm when their last session on the node ends. If `path`
 * lies there, returns the user's folder in /tmp, and otherwise NULL. */
char *spool_lasting_home(const char *path);

/* Lists the paths of the user's spools or notes: those whose names have this prefix. */
void spool_list(const char *parent, const char *prefix, struct names *paths);

/* A folder that a job has steps in, noted for whoever sees the job end on this node. */
struct job_note {
    const char *folder;
    int64_t automatic, is_private;
};

void spool_note_job_folder(const char *parent, const char *cluster, const char *job_id,
                           struct job_note note);

/* Returns a table of the job's notes, and forgets them. */
struct table spool_take_job_notes(const char *parent, const char *cluster, const char *job_id);

/* Notes that the user's profiles could not be saved in time on this node, and returns whether that
 * has happened in the last few minutes. */
void spool_note_stall(const char *parent);
bool spool_stalled_lately(const char *parent);

#endif
