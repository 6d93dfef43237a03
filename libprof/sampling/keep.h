/* Copies into the spool the modules that may be gone or replaced before they are sealed: what a
 * just-in-time compiler has made. Each is copied once on a node. */
#ifndef SAMPLING_KEEP_H
#define SAMPLING_KEEP_H

#include "sampling/records.h"

/* `name` opens the file now, and `path` is where it lies. May change errno. */
void keep_if_fleeting(const char *name, const char *path, const struct file_identity *file);

#endif
