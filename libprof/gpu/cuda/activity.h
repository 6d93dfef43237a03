/* CUPTI's activity records: asks for them, and books them. */
#ifndef CUDA_ACTIVITY_H
#define CUDA_ACTIVITY_H

#include <stdbool.h>

/* On failure it steps aside, with no kind of record left enabled. */
bool activity_start(void);

/* Books the buffers in which every operation has finished. It does not wait for the device. */
void activity_flush(void);

/* As activity_flush, and then brings the count of unfinished operations up to date. If too
 * much memory is lent, it goes on as activity_finish. */
void activity_drain(void);

/* Books all that is left. What is still running counts as unfinished. */
void activity_finish(void);

/* Asks for no more records. */
void activity_stop(void);

/* Makes CUPTI's clock its default one again. */
void activity_restore_clock(void);

/* CUPTI is about to be torn down, though the program may still destroy a context. */
void activity_forbid_flushes(void);

#endif
