/* A command as profiles show it: one line, with no secret in it. Callers free the results. */
#ifndef UTIL_COMMAND_LINE_H
#define UTIL_COMMAND_LINE_H

#include <stdbool.h>
#include <stddef.h>

enum {
    COMMAND_BYTES = 1024 /* for its words, with a NUL after each */
};

/* `words` has `size` bytes: a NUL after each word, and then NULs to its end. Words that fill it are
 * taken to have been cut, and the line then ends in " ...". Without `keeps_arguments`, only the
 * program and the script that it runs are left. */
char *command_line_of_words(const char *words, size_t size, bool keeps_arguments);

/* The same for a list that ends in NULL, cut as COMMAND_BYTES would. */
char *command_line_of_argv(char *const *argv, bool keeps_arguments);

#endif
