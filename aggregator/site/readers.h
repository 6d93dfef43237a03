/* Reads many users' merged files in child processes. A file that crashes HDF5, never ends, or eats
 * the memory costs one child, and is skipped. */
#ifndef SITE_READERS_H
#define SITE_READERS_H

#include "site/steps.h"
#include "util/files.h"

struct site_source {
    int top;          /* a descriptor of the folder that paths start at */
    const char *name; /* that folder, as the user gave it */
    int processes;    /* the most to use */
};

/* Adds each file's steps, or a skipped_row. A file that is not there adds nothing. It fails only if
 * no process can be started. */
int site_read_files(const struct site_source *source, const struct names *paths,
                    struct site_steps *all, struct error *error);

void site_skip(const struct site_source *source, struct site_steps *all, const char *path,
               enum skip_reason reason, const char *cause);

#endif
