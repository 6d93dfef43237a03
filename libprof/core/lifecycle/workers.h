/* Tells each new thread which region started it, by standing in front of pthread_create. */
#ifndef CORE_LIFECYCLE_WORKERS_H
#define CORE_LIFECYCLE_WORKERS_H

/* Call it at start-up: a later look-up could wait for the loader's lock. */
void workers_find_original(void);

/* For a library that was loaded late: passes calls on to whatever the program has used so far. */
void workers_find_original_late(void);

#endif
