/* The user that this process runs as. The text lasts as long as the process. */
#ifndef UTIL_USER_H
#define UTIL_USER_H

/* The uid, if it has no name. */
const char *user_name(void);

/* NULL if there is none. */
const char *user_home(void);

/* Returns a copy of `path` with the home folder for a leading ~/, which a shell leaves as it is
 * after --option=. */
char *user_expand_home(const char *path);

#endif
