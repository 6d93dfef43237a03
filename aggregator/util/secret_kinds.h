/* What secrets are called, and what they look like. util/secrets.c finds them in text. */
#ifndef UTIL_SECRET_KINDS_H
#define UTIL_SECRET_KINDS_H

#include <stdbool.h>
#include <stddef.h>

/* Whether a value is a secret, going mostly by its name: --api-key, DB_PASSWORD, accessToken. */
bool is_named_secret(const char *name, size_t name_length, const char *value, size_t value_length);

/* Returns the length of the token that `text` begins with, such as GitHub's ghp_..., or 0. */
size_t known_token_length(const char *text);

/* Returns the option that gives a program its password, where its name does not say so; or NULL. */
const char *password_option_of(const char *program, size_t length);

#endif
