/* What a spool says about its step, besides the journals: enough to seal it at any later time. */
#ifndef SPOOL_MANIFEST_H
#define SPOOL_MANIFEST_H

#include "model/rows.h"
#include "util/error.h"

struct manifest {
    const char *folder; /* the profile's */
    const char *job_id, *job_name, *user, *account, *node, *command;
    const char *program; /* the command's first word, which may hold spaces */
    struct allocation allocation;
    const char *step_id; /* "" without Slurm: steps are then numbered as they come */
    const char *launch_id;
    const char *run; /* of its job, as job_run.h has it; or "" */
    int64_t is_srun; /* its tasks are the ranks; otherwise its one task is a script or a command */
    int64_t tasks, umask;
    const char *settings; /* the effective ones, encoded */
    /* Who will seal it: a pid, which means something only on that host, boot and namespace. */
    int64_t supervisor;
    const char *host, *boot_id, *pid_namespace;
    int64_t start_unix_ns, start_monotonic_ns;
};

int manifest_write(const char *spool, const struct manifest *manifest, struct error *error);

/* Destroy the manifest even on failure. */
int manifest_read(const char *spool, struct manifest *manifest, struct error *error);
void manifest_destroy(struct manifest *manifest);
bool manifest_exists(const char *spool);

/* Removes a spool. A kill midway leaves none to seal with journals missing, but at most a folder
 * beside it with this prefix, which anybody may remove at any time. */
#define SPENT_PREFIX "spent-"
void spool_discard(const char *spool);

/* How a task ended, as its parent saw it. */
struct task_exit {
    int64_t task, pid, wait_status, monotonic_ns;
    /* With the children that it waited for, or NOT_KNOWN. A peak of 0 is not known either. */
    int64_t user_us, system_us, peak_kib;
};

/* `lines` holds "task:pid:wait status:monotonic ns:user us:system us:peak KiB" for each task. A
 * spool that has them is over. */
int exits_write(const char *spool, const char *lines, struct error *error);
bool exits_are_written(const char *spool);

/* Returns a table of `struct task_exit`, empty if there are none. */
struct table exits_read(const char *spool);

/* Likewise for the tasks that have started, as task_note.h has them: `monotonic_ns` is their start.
 */
struct table task_notes_read(const char *spool);
bool task_note_parse(const char *name, struct task_exit *task);

#endif
