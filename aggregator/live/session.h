/* The way to a running job's nodes: a step of one probe on each, started with `srun --overlap`,
 * which answers each line on its input with a glance. Or else this machine, with no Slurm. */
#ifndef LIVE_SESSION_H
#define LIVE_SESSION_H

#include "live/piped.h"
#include "live/probe.h"

#include <signal.h>

/* For a signal's handler to set. It ends any wait for the nodes. */
extern volatile sig_atomic_t session_is_interrupted;

struct session {
    char *subject; /* "job 12", or a folder */
    struct probe_request request;
    struct piped *sruns; /* none if it is local */
    size_t srun_count, nodes;
    int64_t requests;
    char *complaint; /* srun's first */
};

/* `argument` is a job's id, or the folder of a `jobprof run` or of a job. Returns as slurm_job_find
 * does. Close it even on failure. */
int session_open(struct session *session, const char *argument, bool writes_checkpoints,
                 struct error *error);
void session_close(struct session *session);

/* Fills an empty glance with what has come in time. Fails if no node has answered. */
int session_glance(struct session *session, double most_s, struct glance *glance,
                   struct error *error);

/* Whether any of its steps is still there. */
bool session_is_open(const struct session *session);

/* How many spools the nodes that answered have. */
int64_t glance_spools(const struct glance *glance);

/* If `argument` stands for something that is running, has its nodes write checkpoints, and adds
 * their profile's folders to `folders`. Returns its job's id, or NULL. It tells the user of any
 * trouble. */
char *session_checkpoint(const char *argument, struct names *folders);

#endif
