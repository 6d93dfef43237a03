/* The sampler's life: starting it in a process and in each thread, and its signal's handler. Call
 * these only with FEATURE_SAMPLE. */
#ifndef SAMPLING_SAMPLER_H
#define SAMPLING_SAMPLER_H

#include "core/call_paths.h"
#include "core/thread.h"

struct sampler_settings {
    uint32_t hz;
    bool reads_counters, counts_exactly;
};
extern struct sampler_settings sampler_settings __attribute__((visibility("hidden")));

/* Starts it on the first call, and takes in the objects that have been loaded since the last. */
void sampler_catch_up(void);

/* Fills in the sampler's part of a new journal's header. */
void sampler_describe(struct journal_header *header);

/* Starts to sample the calling thread, unless that is so already. It does not change errno. */
void sampler_adopt_thread(void);

void sampler_after_creating_thread(void);
void sampler_after_fork_in_child(void);

/* The members of `call_paths`. */
struct fork_point *sampler_enter_region(const void *caller);
void sampler_leave_region(struct fork_point *point);
void sampler_work_for(const struct fork_point *point);
const struct fork_link *sampler_worked_for(void);
uint32_t sampler_launch_site(uint32_t region);

#endif
