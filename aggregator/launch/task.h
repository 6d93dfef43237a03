/* Runs the user's command as `jobprof run`'s one task. */
#ifndef LAUNCH_TASK_H
#define LAUNCH_TASK_H

#include "util/files.h"

#include <sys/resource.h>
#include <sys/types.h>

struct task {
    pid_t pid;
    int wait_status;
    struct rusage usage;
    int exec_errno; /* why it could not start, or 0 */
};

/* Runs `argv` with the entries of `environment` applied, passes on the signals that are sent to
 * this process, and waits. Those signals stay blocked afterwards, so that sealing gets to finish.
 */
struct task task_run(char **argv, const struct names *environment);

#endif
