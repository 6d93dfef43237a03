/* Where posix_spawn will look for a program, if its actions change the folder first. */
#ifndef CORE_LIFECYCLE_SPAWN_FOLDER_H
#define CORE_LIFECYCLE_SPAWN_FOLDER_H

#include <spawn.h>

/* Returns a descriptor for the caller to close; AT_FDCWD if the folder stays, or -1 if it cannot be
 * opened. Only for glibc's actions. May change errno. */
int spawn_folder_open(const posix_spawn_file_actions_t *actions);

#endif
