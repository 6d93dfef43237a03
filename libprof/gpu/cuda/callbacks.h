/* CUPTI's callbacks, which run on the thread that calls CUDA: times calls, and notes launches. */
#ifndef CUDA_CALLBACKS_H
#define CUDA_CALLBACKS_H

#include <stdbool.h>

/* Becomes CUPTI's one subscriber. On failure it steps aside, and is not subscribed. */
bool callbacks_start(void);
void callbacks_stop(void);

/* The calling thread is the module's own, so its calls are not the program's. */
void callbacks_ignore_thread(void);

#endif
