/* Reads the kernel's clocks for the calling thread at a look, and books the time since the last.
 * Both functions may change errno. */
#ifndef SPLIT_METER_H
#define SPLIT_METER_H

#include "split/state.h"

/* The thread has just got its record. Books its life so far, unless that is to be left out. */
void meter_start(struct thread *thread, bool counts_from_now);

/* `is_last`: nothing may be put off until a later look. */
void meter_read(struct thread *thread, const struct look *look, bool is_last);

#endif
