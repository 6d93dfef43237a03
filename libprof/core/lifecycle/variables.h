/* Reads an environment, and the lists in it such as LD_PRELOAD, whose items are parted by colons or
 * spaces. Safe after vfork and in a signal handler. */
#ifndef CORE_LIFECYCLE_VARIABLES_H
#define CORE_LIFECYCLE_VARIABLES_H

#include <stddef.h>

/* Returns the value in `entry`, which is "NAME=value", if its name is `name`; or NULL. */
const char *entry_value(const char *entry, const char *name);

/* Returns the first value of that name in `environment`, which may be NULL; or NULL. */
const char *variable_in(char *const *environment, const char *name);

/* Returns the length of the first item with this ending, and points `list` at it; or 0. */
size_t list_find(const char **list, const char *ending);

/* Copies `list` without such items, and otherwise as it was. Returns the end of the copy. */
char *list_copy_without(char *copy, const char *list, const char *ending);

#endif
