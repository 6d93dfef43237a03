/* Reads the command line of Apptainer or Singularity, as far as the image. */
#ifndef CONTAINERS_COMMAND_LINE_H
#define CONTAINERS_COMMAND_LINE_H

#include <stdbool.h>

struct command_line {
    int action;                /* the index of exec, run, shell or test; 0 for any other command */
    const char *configuration; /* the value of --config, or NULL */
    const char *image;         /* NULL if there is none, or if `doubt` comes before it */
    const char *doubt;         /* the first option that is not known to be safe, or NULL */
};

struct command_line command_line_read(char *const *words);

/* Whether a list of binds may touch the folder that jobprof binds its own files into. */
bool binds_over_scripts(const char *binds);

#endif
