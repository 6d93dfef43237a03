/* The wrappers that bear libc's names. */
#ifndef IO_EXPORTS_H
#define IO_EXPORTS_H

/* Returns the wrapper of the function with that name; NULL for any other, or if `io` is off. */
void *io_wrapper_for(const char *name);

#endif
