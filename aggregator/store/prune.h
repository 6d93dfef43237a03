/* Pruning: finds the profiles under a folder, and removes them. Root does this in users' folders,
 * so it follows no link, parses no file, and removes only files that are surely jobprof's. */
#ifndef STORE_PRUNE_H
#define STORE_PRUNE_H

#include "model/table.h"
#include "util/error.h"

enum {
    PRUNE_MOST_LEVELS = 16
};

struct stored_profile {
    const char *path;       /* below the top folder; "" for that itself */
    int64_t bytes;          /* that removing it frees */
    const char *doubt;      /* a file with one of our names that will stay, or "" */
    int64_t doubtful_bytes; /* of all such files */
    int64_t changed_unix_s; /* when its newest file was */
};

/* Returns a table of the profiles in the open folder `top` and up to `levels` below it, oldest
 * first. Folders that cannot be read are counted in `*unreadable`. */
struct table prune_find(int top, int levels, size_t *unreadable);

/* Removes a profile's files but for those in doubt, and then its folder if nothing else is in it.
 */
int prune_remove(int top, const char *path, struct error *error);

#endif
