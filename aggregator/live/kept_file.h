/* A file of a spool that the keeper has open, and the copy that takes its place once it has been
 * removed. */
#ifndef LIVE_KEPT_FILE_H
#define LIVE_KEPT_FILE_H

#include "journal/layout.h"

#include <stdbool.h>
#include <stdint.h>

struct kept_file {
    int64_t inode; /* first, for sorting */
    char *name;
    int fd;                        /* of the file that is, or last was, in the spool */
    int original;                  /* that was removed but is still being written, or -1 */
    struct journal_header *copied; /* the original's first bytes, at the last copy */
    bool is_listed, is_spent;
    double missed_s;
    uint64_t token, lineage; /* of a sum */
};

void kept_file_release(struct kept_file *file);

/* Puts a copy into the folder, and sets `is_listed` if it could. The file is then that copy; if a
 * process still writes to the removed one, it stays open as `original`. */
void kept_file_put_back(struct kept_file *file, int folder);

/* For a file that has an `original`, which this closes once nobody writes to it. */
void kept_file_update_copy(struct kept_file *file);

#endif
