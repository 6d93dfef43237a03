/* Shows on stderr how far a long merge has come. */
#ifndef MERGE_PROGRESS_H
#define MERGE_PROGRESS_H

#include "merge/step.h"

/* The means of a command that a user waits for: the cores that it may use, and progress if stderr
 * is a terminal. With `always_shown`, any other stderr gets a line for each tenth. */
struct merge_means merge_means_of_user(bool always_shown);

/* Likewise under a launcher. That hides the terminal, so a long merge gets those lines unasked. */
struct merge_means merge_means_of_crew(const struct crew *crew, bool always_shown);

/* Takes the line of progress off the terminal, if there is one. */
void progress_erase(void);

#endif
