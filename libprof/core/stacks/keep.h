/* Copies into the spool the modules that may be gone or replaced before they are sealed: what a
 * just-in-time compiler has made. Each is copied once on a node. */
#ifndef CORE_STACKS_KEEP_H
#define CORE_STACKS_KEEP_H

#include "core/stacks/records.h"

/* `name` opens the file now, and `path` is where it lies. May change errno. */
void keep_if_fleeting(const char *name, const char *path, const struct file_identity *file);

/* The same for a module that has the site of a call, in a process that is not sampled: only if the
 * sealer could not reach it at all, and it is small. */
void keep_if_in_container(const char *path, const struct file_identity *file);

#endif
