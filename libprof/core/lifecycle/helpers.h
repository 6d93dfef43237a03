/* Times the programs of a rank that do not load the library; see journal/helpers_layout.h.
 * Everything here is safe after vfork and in a signal handler, and keeps errno. */
#ifndef CORE_LIFECYCLE_HELPERS_H
#define CORE_LIFECYCLE_HELPERS_H

#include <sys/types.h>

/* `pid` is 0 if it is not known, and then the program never counts as ended. */
void helpers_note_start(pid_t pid);

/* The calling process has failed to become the program. */
void helpers_take_back(void);

/* A child has been waited for, which may have been one of them. */
void helpers_note_ends(void);

#endif
