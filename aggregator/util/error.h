/* Errors: a function that fails returns -1 or NULL, with a sentence in the caller's buffer. */
#ifndef UTIL_ERROR_H
#define UTIL_ERROR_H

#include "util/alloc.h"

struct error {
    char text[1024];
};

void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes the sentence, and is -1. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), -1)

/* Prints "jobprof: " and the sentence on stderr, as one line that is safe for a terminal. */
void tell_user(const char *format, ...) PRINTF_LIKE(1, 2);

enum audience {
    AUDIENCE_USER,
    AUDIENCE_LOG, /* the plugin takes these lines to Slurm's log */
    AUDIENCE_NOBODY,
};

/* Sets who hears tell_user from now on. */
void tell_to(enum audience audience);

#endif
