/* Times the loading of libraries: their constructors before main, and calls of dlopen. Both
 * functions keep errno, and do nothing unless the process records calls on files. */
#ifndef IMPORTS_LIBRARIES_H
#define IMPORTS_LIBRARIES_H

/* The constructors of the object that holds this address are about to run. */
void libraries_notice_constructors(const void *address);

/* Those of all that the program is linked to have run. */
void libraries_have_started(void);

#endif
