/* What secrets are called, and what they look like. util/secrets.c finds them in text. */
#ifndef UTIL_SECRET_KINDS_H
#define UTIL_SECRET_KINDS_H

#include <stdbool.h>
#include <stddef.h>

/* Whether a value is a secret, going mostly by its name: --api-key, DB_PASSWORD, accessToken. */
bool is_named_secret(const char *name, size_t name_length, const char *value, size_t value_length);

/* Returns the length of the token that `text` begins with, such as GitHub's ghp_..., or 0. */
size_t known_token_length(const char *text);

/* Whether text has a UUID in it, or a long run of letters and digits. */
bool looks_random(const char *text, size_t length);

enum password_form {
    PASSWORD_ATTACHED,   /* -pvalue only: in `mysql -p runs`, that is a database */
    PASSWORD_EITHER_WAY, /* -pvalue or -p value */
    PASSWORD_AFTER_USER, /* -uname:value */
    PASSWORD_OPERAND,    /* the word after the subcommand, or a later one that looks random */
};

/* A program that takes a password in a way that no name gives away. */
struct client {
    const char *program;
    const char *subcommand; /* or NULL */
    const char *option;
    enum password_form form;
};

enum {
    CLIENT_COUNT = 19
};

extern const struct client password_clients[CLIENT_COUNT];

#endif
