/* Corrects what the loader has bound to the wrong place.
 *
 * The library's own calls to libc: a program may have a function or variable of its own called
 * `open` or `rename`, and the loader then binds our calls to that. */
#ifndef CORE_LOADER_IMPORTS_H
#define CORE_LOADER_IMPORTS_H

/* Points such calls past the program, once. Call it before anything else that uses libc. */
void imports_bypass_program(void);

/* Only for a process without libpthread. Code that tests a weak reference to pthread_create, to
 * learn whether there are threads, has found ours. Makes such references null again. */
void imports_hide_threads(void);

#endif
