/* Names of files as the records have them. Everything here is safe in a signal handler, and may
 * change errno. */
#ifndef IO_PATHS_H
#define IO_PATHS_H

#include "io/records.h"

/* Returns the length of a path that the program gave, or -1 where the kernel will refuse it. */
long path_length(const char *path);

/* Whether it lies in /proc, /sys or /dev, whose names say nothing of what they lead to. */
bool path_is_special(const char *path);

/* Makes the absolute name of `path`, which starts from `folder` unless it is absolute. */
void path_join(char name[IO_PATH_BYTES], const char *folder, const char *path);

/* These give "..." for what cannot be known. */
void path_of_working_folder(char name[IO_PATH_BYTES]);
void path_of_descriptor(char name[IO_PATH_BYTES], int fd);

/* Turns a name into the IO_PATTERN or IO_BRANCH that it belongs to, and a mount point into its
 * IO_REST. Only the first never needs more room, and the others up to IO_PATH_BYTES. */
void path_widen(char *name, enum io_naming naming);

/* Returns the key of the pattern or branch of a name. A pattern is shown by the name of its first
 * file, so only for a branch does `name` change. */
uint64_t path_key(char name[IO_PATH_BYTES], enum io_naming naming, uint32_t system);

/* Of two names with one pattern, makes the first stand for both, with stars only where they differ.
 */
void path_cover(char kept[IO_PATH_BYTES], const char *other);

#endif
