/* Masks what is plainly a secret in users' text: the values of options, variables and headers with
 * names such as "password", passwords in URLs, and tokens of well-known shapes. Each becomes "***".
 * docs/admin.md lists the rules. */
#ifndef UTIL_SECRETS_H
#define UTIL_SECRETS_H

#include "util/files.h"

/* Masks a value that has a name, as metadata does. It frees `*value`, and puts another there. */
void secrets_mask_value(const char *name, char **value);

/* Masks the words of a command, in place. */
void secrets_mask_words(struct names *words);

#endif
