/* The private folder: where a user's automatic profiles go if the site names no `output`. Only
 * that user can enter it, and its size is bounded. `folder` is always a profile's, directly in it.
 * A mark in each says whether its job has ended, and the bound leaves alone what has no mark. */
#ifndef STORE_PRIVATE_H
#define STORE_PRIVATE_H

#include "util/error.h"

#include <stdbool.h>

/* Fails if private_claim plainly could not work. Creates nothing. */
int private_check(const char *folder, struct error *error);

/* Makes the folder and marks it as running, or fails unless its place is truly the user's. */
int private_claim(const char *folder, struct error *error);

/* Does nothing if there is no such folder. */
void private_mark(const char *folder, bool has_ended);

/* Removes the folder if only its mark is left in it. */
void private_remove_if_empty(const char *folder);

/* Counts what was added: a step's folder, or with NULL the whole profile. Then removes the oldest
 * other profiles if the limit calls for it. */
void private_make_room(const char *folder, const char *step_folder, double most_bytes);

#endif
