/* The modes of the files that are made from a profile's steps: step.h5, profile.h5, report.html. */
#ifndef STORE_MODES_H
#define STORE_MODES_H

#include <sys/types.h>

/* Sets the umask for writing the file at `path`: that of a central folder, or else that of the job,
 * whoever writes and whenever. Of several steps, the strictest holds. Returns the umask as it was.
 */
mode_t profile_set_umask(const char *path);

#endif
