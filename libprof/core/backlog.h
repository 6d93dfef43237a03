/* Work that has finished but is not booked yet, as a GPU back end's may be. */
#ifndef CORE_BACKLOG_H
#define CORE_BACKLOG_H

/* Adds a function that books what its source holds back. Safe from any thread. */
void backlog_offer(void (*catch_up)(void));

/* Calls each of those. Each may take a few seconds. */
void backlog_clear(void);

#endif
