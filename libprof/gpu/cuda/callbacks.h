/* CUPTI's callbacks, which run on the thread that calls CUDA: times calls, and notes launches. */
#ifndef CUDA_CALLBACKS_H
#define CUDA_CALLBACKS_H

#include <stdbool.h>

/* Becomes CUPTI's one subscriber. On failure it steps aside, and is not subscribed. */
bool callbacks_start(void);

/* From now on, only the ends of calls that have begun are followed. */
void callbacks_take_no_more(void);

/* Waits a second at most for those, and unsubscribes. */
void callbacks_stop(void);

/* The calling thread is the module's own, so its calls are not the program's. */
void callbacks_ignore_thread(void);

#endif
