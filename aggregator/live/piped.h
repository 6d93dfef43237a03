/* One of Slurm's commands, run with a pipe each way. Its stderr comes with its stdout. */
#ifndef LIVE_PIPED_H
#define LIVE_PIPED_H

#include "util/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct piped {
    pid_t pid;
    int input, output; /* the second is -1 once it has ended */
    char *partial;     /* the start of a line */
    size_t partial_size;
};

/* It gets none of the variables by which a job, or the user's habits, steer Slurm's commands. */
int piped_start(struct piped *piped, char *const *argv, struct error *error);

/* Waits for output, until a time on CLOCK_MONOTONIC, and passes on each whole line, unless `take`
 * is NULL. Returns false if that time has come, a signal has, or the output has ended. */
bool piped_read(struct piped *piped, int64_t deadline_ns,
                void (*take)(const char *line, void *context), void *context);

/* Closes its input, and ends it if that does not. Returns whether it exited with 0. */
bool piped_finish(struct piped *piped);

#endif
