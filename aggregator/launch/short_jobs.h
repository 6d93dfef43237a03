/* `min_seconds`: an automatic profile is kept only if its whole job has run for that long.
 *
 * A step that ends sooner cannot know. On the host where the job's end will be seen, its spool is
 * held (spool/held.h). Any other node gets no later chance, so it writes the step provisionally
 * (store/provisional.h). */
#ifndef LAUNCH_SHORT_JOBS_H
#define LAUNCH_SHORT_JOBS_H

#include <stdbool.h>
#include <stdint.h>

/* For a spool whose tasks ended at that time: discards it if a short job has ended with them, or
 * holds it if the job may yet turn out so. Returns false if it is to be sealed. */
bool short_job_takes_spool(const char *spool, int64_t ended_unix_ms);

#endif
