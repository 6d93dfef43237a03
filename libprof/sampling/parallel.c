/* Fork points. Entering a region unwinds only as far as its caller; a worker that takes a sample
 * unwinds the rest. */
#include "sampling/sampled_thread.h"
#include "sampling/sampler.h"

#include <errno.h>

enum {
    MOST_FRAMES_TO_CALLER = 16
};

static void next_visit(struct fork_point *point)
{
    __atomic_store_n(&point->visit, point->visit + 1, __ATOMIC_RELEASE);
}

struct fork_point *sampler_enter_region(const void *caller)
{
    struct sampled_thread *self = sampled_thread_claim();
    if (!self)
        return NULL;
    int saved_errno = errno;
    struct walker *walker = &self->walker;
    struct registers *registers = &walker->registers;
    struct native_frame frame;
    registers_from_here(registers);
    peek_begin(&walker->unwinder.peeker, registers_sp(registers));
    for (int steps = 0; registers->pc != (uintptr_t)caller && steps < MOST_FRAMES_TO_CALLER;
         steps++)
        if (unwind_step(&walker->unwinder, registers, &frame) != STEP_TAKEN)
            break;
    struct fork_point *point = NULL;
    if (registers->pc == (uintptr_t)caller && self->fork_depth < MOST_FORK_POINTS) {
        point = &self->fork_points[self->fork_depth++];
        point->registers = *registers;
        point->python_top = python_top(&walker->unwinder.peeker);
        point->outer = walker->link;
        next_visit(point);
    }
    sampled_thread_release(self);
    errno = saved_errno;
    return point;
}

void sampler_leave_region(struct fork_point *point)
{
    struct sampled_thread *self = sampled_thread;
    /* With it go any that a jump has left open. */
    while (self && self->fork_depth && point >= self->fork_points &&
           point < self->fork_points + self->fork_depth)
        next_visit(&self->fork_points[--self->fork_depth]);
}

void sampler_work_for(const struct fork_point *point)
{
    if (!sampled_thread)
        sampler_adopt_thread();
    struct sampled_thread *self = sampled_thread_claim();
    if (self) {
        self->walker.link = (struct fork_link){point, point ? point->visit | 1 : 0};
        sampled_thread_release(self);
    }
}

const struct fork_link *sampler_worked_for(void)
{
    return sampled_thread ? &sampled_thread->walker.link : NULL;
}
