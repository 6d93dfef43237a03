/* The private folder: where a user's automatic profiles go if the site names no `output`. Only
 * that user can enter it, and its size is bounded. `folder` is always a profile's, directly in it.
 */
#ifndef STORE_PRIVATE_H
#define STORE_PRIVATE_H

#include "util/error.h"

/* Makes the private folder, or fails unless it is truly the user's. */
int private_claim(const char *folder, struct error *error);

/* Counts a finished job's profile, and removes the oldest others if the limit calls for it. */
void private_make_room(const char *folder, double most_bytes);

#endif
