/* Tells the ranks of one launch from those of any other, with no message between them. */
#ifndef LAUNCH_WORLD_H
#define LAUNCH_WORLD_H

/* Returns 16 hexadecimal digits that are the same in every rank, as far as this process descends
 * from one; or NULL under no launcher that is known. */
char *world_id(void);

/* Returns a process's command line, as a profile shows it; "" if there is none. */
char *process_command(long pid);

#endif
