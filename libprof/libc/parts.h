/* Before glibc 2.34, libdl and libpthread are libraries of their own. Loading one would change the
 * program, so dl.c and threads.c stand in for the functions of those that it lacks. */
#ifndef LIBC_PARTS_H
#define LIBC_PARTS_H

#include <stdbool.h>

/* Whether libpthread's functions are there by now. Call it at each load: it takes them into use. */
bool libc_find_threads(void);

/* Returns the definition of a function in the next loaded library that has one, in any scope, or
 * NULL. */
void *libc_search(const char *name);

#endif
