/* Catches stdio beneath its buffer.
 *
 * Every FILE reaches the kernel through one of glibc's tables of functions. With five entries of
 * those replaced, printf and its kin need no wrappers and cost nothing more, and sizes are those
 * that the file system sees. Nothing here changes errno. */
#ifndef IO_STREAMS_H
#define IO_STREAMS_H

/* Replaces them, once. That takes some microseconds, so a child waits until it has a file. */
void streams_catch(void);

/* For a new descriptor. Does so if that is a standard stream's, and open on a file. */
void streams_follow(int fd);

#endif
