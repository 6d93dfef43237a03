/* How processes end. A journal needs none of this to be read; it adds the exit status and the
 * final resource figures, which nobody else can tell for a rank under mpirun or a script. */
#ifndef CORE_LIFECYCLE_ENDING_H
#define CORE_LIFECYCLE_ENDING_H

/* Finds the functions that ending.c stands in front of, while dlsym is still safe to call. */
void ending_find_originals(void);

/* Arranges for `exit` to be noted, after every other handler and destructor has run. */
void ending_watch(void);

#endif
