/* Central folders, where a site collects everybody's profiles. One is sticky and setgid, and each
 * user has folders of their own in it, which only they and the central folder's group can read. */
#ifndef STORE_CENTRAL_H
#define STORE_CENTRAL_H

#include "util/error.h"

#include <stdbool.h>
#include <sys/types.h>

bool central_contains(const char *path);

/* If `path` lies in a central folder: fails unless the folder there that leads to it is the user's
 * own, or does not exist yet. */
int central_check(const char *path, struct error *error);

/* Likewise, but makes that folder first. */
int central_claim(const char *path, struct error *error);

/* If `path` lies in a central folder, sets the umask for one. Returns the umask as it was. */
mode_t central_set_umask(const char *path);

#endif
