/* A private, hidden folder for files that may be huge, and so must not outlive the command. */
#ifndef UTIL_SCRATCH_H
#define UTIL_SCRATCH_H

#include <stdbool.h>
#include <sys/types.h>

struct scratch {
    char *path;    /* absolute, or NULL */
    pid_t sweeper; /* a process that removes the folder when `link` closes, or 0 */
    int link;
};

/* Makes one in `parent`. It is removed even if this process is killed. If the sweeper is killed as
 * well, a later call for that parent removes it once it is hours old. */
bool scratch_create(struct scratch *scratch, const char *parent);

/* Removes it with its files. Accepts one that is all zeros. */
void scratch_destroy(struct scratch *scratch);

#endif
