/* Runs the user's command as `jobprof run`'s one task. */
#ifndef LAUNCH_CHILD_H
#define LAUNCH_CHILD_H

#include "util/files.h"

#include <sys/resource.h>
#include <sys/types.h>

struct child {
    pid_t pid;
    int wait_status;
    struct rusage usage;
    int exec_errno; /* why it could not start, or 0 */
};

/* Runs `argv` with the entries of `environment` applied, passes on the signals that are sent to
 * this process, and waits. Those signals stay blocked afterwards, so that sealing gets to finish.
 */
struct child child_run(char **argv, const struct names *environment);

#endif
