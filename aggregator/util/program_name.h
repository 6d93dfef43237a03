/* The program that a command is about, as a person would name it: "app" for `env A=1 ./app`, and
 * "x.py" for `python3 -u x.py`. Callers free the results. */
#ifndef UTIL_PROGRAM_NAME_H
#define UTIL_PROGRAM_NAME_H

#include "util/files.h"

/* Leaves only the program and its script: "python3 x.py" of `env A=1 python3 -u x.py 2`. */
void program_drop_arguments(struct names *words);

/* `words` has `size` bytes, with a NUL after each word. */
char *program_of_words(const char *words, size_t size);

/* For a command whose words were joined with spaces. `first_word` may be NULL; where it is known,
 * it can hold spaces. */
char *program_of_line(const char *command, const char *first_word);

#endif
