/* Books the calling thread's call path: that of a sample, or that of a GPU launch. */
#include "core/history.h"
#include "core/naps.h"
#include "core/stacks/frames.h"
#include "core/trace/trace.h"
#include "sampling/counters.h"
#include "sampling/sampled_thread.h"
#include "sampling/sampler.h"

#include <errno.h>

uint32_t sample_find_region(uint32_t *call)
{
    const struct thread *thread = thread_of_caller;
    *call = 0;
    if (!thread)
        return thread_starter;
    uint32_t region = 0;
    for (uint32_t at = thread->current;; at = thread_node(thread, at)->parent) {
        const struct journal_node *node = thread_node(thread, at);
        if (node->kind == NODE_ROOT)
            return region ? region : node->anchor;
        if (node->kind == NODE_REGION) {
            region = region ? region : at;
        } else if (node->kind != NODE_PMIX) {
            *call = at;
            region = 0; /* one inside a call is the library's own */
        }
    }
}

static enum path_end end_in(uint32_t call)
{
    unsigned kind = call ? thread_node(thread_of_caller, call)->kind : NODE_ROOT;
    return !call                                            ? ENDS_AT_LEAF
           : kind == NODE_GPU_CALL || kind == NODE_GPU_WAIT ? ENDS_IN_GPU
                                                            : ENDS_IN_MPI;
}

/* The time between the polls of a loop that only waits is the poll's, and must count once. */
static uint32_t find_waiting_poll(struct peeker *peeker, uintptr_t pc)
{
    const struct thread *thread = thread_of_caller;
    if (!thread || !naps.spins_in)
        return 0;
    uint32_t poll = waiting_poll_node(thread);
    if (poll || naps.spins_from != thread->looks.stretch_began)
        return poll;
    /* The tick that brings a sample may first have given the CPU away for a long time. */
    peek_begin(peeker, UINTPTR_MAX);
    const struct module *module = modules_find(peeker, pc);
    return module && module->role == MODULE_OWN ? naps.spins_in : 0;
}

static void find_frame(struct sampled_thread *self, const mcontext_t *context, bool is_compiler)
{
    struct walker *walker = &self->walker;
    uint32_t call, region = sample_find_region(&call);
    if (is_compiler || self->is_walking) {
        struct frame_key note = {FRAME_NOTE, 0, is_compiler ? NOTE_COMPILING : NOTE_OWN};
        self->frame = frames_find(region, &note, 1, &self->is_cut);
        return;
    }
    walker->key_count = 0;
    uint32_t poll = call ? 0 : find_waiting_poll(&walker->unwinder.peeker, context_pc(context));
    if (call || poll)
        call_path_add_key(walker, (struct frame_key){FRAME_CALL, call ? call : poll});
    registers_from_context(&walker->registers, context);
    call_path_add(walker, poll ? ENDS_IN_WRAPPER : end_in(call));
    self->frame = frames_find(region, walker->keys, walker->key_count, &self->is_cut);
}

bool sample_has_journal(void)
{
    const struct journal_header *header = process.journal.header;
    if (header)
        return __atomic_load_n(&header->magic, __ATOMIC_ACQUIRE) == JOURNAL_MAGIC;
    return process_try_journal();
}

static void tell_history(const struct sampled_thread *self, uint32_t periods)
{
    struct thread *thread = thread_of_caller;
    if (thread && thread->looks.history && self->frame && !self->is_cut &&
        !*thread->looks.open_call && !thread_call_frame && !waiting_poll_node(thread))
        history_sample(thread, self->frame,
                       (int64_t)periods * process.journal.header->sample_period_ns);
}

void sample_take(struct sampled_thread *self, ucontext_t *context, uint32_t periods,
                 bool is_compiler)
{
    mcontext_t own = context->uc_mcontext;
    if (flops_is_on()) {
        uint32_t call, region = sample_find_region(&call);
        flops_tick(context, &own, region, call);
    }
    if (process_is_paused() || !sample_has_journal())
        return;
    /* However high the rate and deep the stack, the program gets half the time. */
    int64_t now = ticks_read(process.clock);
    if (!self->frame || now < self->ended || now - self->ended > self->ended - self->began) {
        find_frame(self, &own, is_compiler);
        self->began = now;
        self->ended = ticks_read(process.clock);
    }
    frames_add_periods(self->frame, self->is_cut, periods);
    tell_history(self, periods);
    if (trace_is_on() && self->frame)
        trace_sample(&self->trace, self->tid, self->frame, periods);
    counters_catch_up();
}

uint32_t sampler_launch_site(uint32_t region)
{
    int saved_errno = errno;
    sampler_adopt_thread();
    struct sampled_thread *self = sampled_thread_claim();
    if (!self)
        return 0;
    struct walker *walker = &self->walker;
    uint32_t call;
    sample_find_region(&call);
    bool is_in_mpi = end_in(call) == ENDS_IN_MPI, is_cut;
    walker->key_count = 0;
    if (is_in_mpi)
        call_path_add_key(walker, (struct frame_key){FRAME_CALL, call});
    registers_from_here(&walker->registers);
    call_path_add(walker, is_in_mpi ? ENDS_IN_MPI : ENDS_IN_GPU);
    uint32_t frame = frames_find(region, walker->keys, walker->key_count, &is_cut);
    sampled_thread_release(self);
    uint32_t site = frame ? frames_launch_site(region, frame) : 0;
    errno = saved_errno;
    return site;
}
