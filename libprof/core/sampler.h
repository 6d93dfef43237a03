/* What the rest of the library tells the sampler, which sampling/ defines. Call these only with
 * FEATURE_SAMPLE. None changes errno. */
#ifndef CORE_SAMPLER_H
#define CORE_SAMPLER_H

#include "core/thread.h"

/* Starts it on the first call, and takes in the objects that have been loaded since the last. The
 * loader's lock is held, or the process has one thread. */
void sampler_catch_up(void);

/* Fills in the sampler's part of a new journal's header. */
void sampler_describe(struct journal_header *header);

/* Starts to sample the calling thread, unless that is so already. */
void sampler_adopt_thread(void);

/* On the thread that called pthread_create. */
void sampler_after_creating_thread(void);

void sampler_after_fork_in_child(void);

/* Where a thread entered a parallel region. The call paths of its workers go on from there. */
struct fork_point;

/* `caller` is where the runtime will return to. Returns NULL if that is not found; else give the
 * result to sampler_leave_region. */
struct fork_point *sampler_enter_region(const void *caller);
void sampler_leave_region(struct fork_point *point);

/* On a worker; `point` may be NULL. */
void sampler_work_for(const struct fork_point *point);

/* Returns a journal_launch_site for the calling thread's path and that region, or 0. */
uint32_t sampler_launch_site(uint32_t region);

/* Gives the thread's state its hardware counters, if there are any, or takes them away. */
void counters_attach(struct thread *thread);
void counters_detach(struct thread *thread);

/* For a thread that `is_followed`, once it has entered or left a node. */
void sampler_follow(struct thread *thread);

/* The rest do nothing without FEATURE_ROOFLINE. This one goes on with counting FLOPs, after code
 * that cannot be counted. */
void flops_resume(void);

/* Books what all threads have counted so far. */
void flops_collect(void);

#endif
