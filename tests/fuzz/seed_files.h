#ifndef SEED_FILES_H
#define SEED_FILES_H

/* Makes calls on files in the current folder through the library's handlers. The last one stays
 * open in the journal. */
void seed_files(void);

#endif
