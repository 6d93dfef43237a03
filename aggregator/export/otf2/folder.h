/* The folder of an archive, which appears whole or not at all. */
#ifndef EXPORT_OTF2_FOLDER_H
#define EXPORT_OTF2_FOLDER_H

#include "util/error.h"

#include <stdbool.h>
#include <stdint.h>

struct archive_folder {
    const char *name; /* for messages */
    char *path, *temporary;
};

/* Fails unless `path` is free, or is a folder that holds nothing or only an archive. */
int archive_folder_check(const char *path, struct error *error);

/* Makes `temporary`. On success, end with archive_folder_commit or archive_folder_abandon. Until
 * then, a signal that would end the command is held back. */
int archive_folder_open(struct archive_folder *folder, const char *path, struct error *error);

/* Whether such a signal has come. */
bool archive_folder_is_interrupted(void);

/* Puts it in place, and gives the size of its files. On failure, what was at the path stays. */
int archive_folder_commit(struct archive_folder *folder, int64_t *bytes, struct error *error);

void archive_folder_abandon(struct archive_folder *folder);

#endif
