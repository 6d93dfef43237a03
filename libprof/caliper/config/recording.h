/* The recording that channels take their excerpts from: the job's profile if there is one, and
 * otherwise one that the first channel starts. The caller holds the lock. */
#ifndef CALIPER_CONFIG_RECORDING_H
#define CALIPER_CONFIG_RECORDING_H

#include "caliper/common.h"

/* Features cannot be added later, so every channel names its own as it is made. */
void recording_expect(unsigned features);

/* Likewise for the rate of samples, in decimal. */
void recording_expect_rate(const char *rate);

/* Says on stderr which of the features the config will lack. Returns NULL if it gets nothing. */
struct jobprof_excerpt *recording_new_excerpt(const char *config, unsigned features);

/* As a channel starts and stops. A recording of our own is paused while none is active. */
void recording_enter(void);
void recording_leave(void);

/* Where the ranks of an MPI job meet. */
const char *recording_shared_folder(void);

#endif
