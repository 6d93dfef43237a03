/* Finds the profiles under a folder that other users write in. Nothing here follows a link, waits
 * for a FIFO, or writes. Paths start at that folder, and its own is "". */
#ifndef STORE_CENSUS_H
#define STORE_CENSUS_H

#include "util/files.h"

struct census {
    struct names job_files; /* displaced ones too */
    struct names step_folders;
    struct names unreadable, causes; /* folders that could not be searched, and why for each */
};

void census_create(int top, struct census *census);
void census_destroy(struct census *census);

/* Opens a regular file for reading, with never more than two descriptors. Returns -1, with errno,
 * if it cannot: ELOOP for a link, and EINVAL for anything else that is no regular file. */
int census_open(int top, const char *path);

/* Returns the id of the launch that a step's folder belongs to, or NULL if that is not recorded. */
char *census_step_owner(int top, const char *step_folder);

/* Returns `folder`/`name`, or the one of them that is not "". */
char *census_path(const char *folder, const char *name);

#endif
