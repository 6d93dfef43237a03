/* Whether jobprof's files can be bound into a container with no message from Apptainer, and with no
 * other effect. What cannot be known counts as an obstacle. */
#ifndef CONTAINERS_OBSTACLES_H
#define CONTAINERS_OBSTACLES_H

#include "containers/command_line.h"

#include <limits.h>

enum {
    OBSTACLE_BYTES = 64
};

struct runtime {
    char program[PATH_MAX];
    char configuration[PATH_MAX]; /* "" if it was not found */
    bool is_apptainer;            /* by whatever name it was called; else it is Singularity */
};

/* Describes the runtime that this process is, if it is one. */
void runtime_find(struct runtime *runtime);

/* Returns false if there is none. Otherwise describes it in `text`, for the report. */
bool obstacle_find(const struct runtime *runtime, const struct command_line *line,
                   char text[OBSTACLE_BYTES]);

/* Whether the image is a plain folder, with none of the scripts that Apptainer puts in its own. */
bool image_lacks_scripts(const char *image);

#endif
