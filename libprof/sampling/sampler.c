#include "sampling/sampler.h"

#include "core/memory.h"
#include "core/stacks/frames.h"
#include "journal/filters.h"
#include "sampling/counters.h"
#include "sampling/flops/rewrites.h"
#include "sampling/libc_calls.h"
#include "sampling/sampled_thread.h"
#include "sampling/signals/signals.h"
#include "sampling/signals/stack.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>

/* Their time is wanted as a sum, apart from that of what they compile. */
#define COMPILERS                                                                                 \
    "cc,c++,gcc,g++,gfortran,gcc-??,g++-??,gfortran-??,*-linux-gnu-*,cc1,cc1plus,f951,lto1,"      \
    "lto-wrapper,collect2,as,ld,ld.*,lld,mold,clang,clang++,clang-??,clang++-??,flang*,llc,nvcc," \
    "cicc,ptxas,cudafe++,fatbinary,nvlink,nvc,nvc++,nvfortran,hipcc,icx,icpx,ifx,rustc"

enum {
    GUARD_BYTES = 64 << 10, /* a page of any size */
};

struct thread_memory {
    char guard[GUARD_BYTES];
    char signal_stack[SIGNAL_STACK_BYTES];
    struct sampled_thread thread;
};

__thread struct sampled_thread *sampled_thread;
static __thread bool was_adopted;

struct sampler_settings sampler_settings;
static enum sampler_state state;
static bool is_compiler;
static pthread_key_t exit_key;
static struct sampled_thread *idle_threads;

static bool is_on(void)
{
    return state == SAMPLER_ON_TIMER || state == SAMPLER_ON_PERF;
}

static uint32_t period_ns(void)
{
    return 1000000000 / sampler_settings.hz;
}

static void count_unsampled_thread(void)
{
    if (process.journal.header)
        __atomic_fetch_add(&process.journal.header->unsampled_threads, 1, __ATOMIC_RELAXED);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    int saved_errno = errno;
    struct sampled_thread *self = sampled_thread;
    uint32_t periods = ticker_periods(info);
    if (periods && self) {
        sample_take(self, context, periods, is_compiler);
        if (!ticker_go_on(&self->ticker, info))
            count_unsampled_thread();
    } else if (flops_is_request(info)) {
        flops_serve(context);
    } else if (!periods) {
        signals_pass_on(info, context);
    }
    errno = saved_errno;
}

static struct sampled_thread *take_thread(void)
{
    struct sampled_thread *self = NULL;
    if (process_lock()) {
        if ((self = idle_threads))
            idle_threads = self->next_idle;
        process_unlock();
    }
    struct thread_memory *memory = self ? NULL : memory_try(sizeof *memory);
    if (memory) {
        mprotect(memory->guard, GUARD_BYTES, PROT_NONE);
        self = &memory->thread;
    }
    if (!self)
        return NULL;
    self->tid = (int32_t)syscall(SYS_gettid);
    self->frame = 0;
    self->is_walking = false;
    self->walker.link = (struct fork_link){0};
    /* The kernel puts its random bytes above all of the first thread's frames. */
    peek_init(&self->walker.unwinder.peeker,
              self->tid == getpid() ? getauxval(AT_RANDOM) : (uintptr_t)__builtin_frame_address(0));
    return self;
}

static void at_thread_exit(void *data)
{
    struct sampled_thread *self = data;
    flops_thread_ends();
    ticker_stop(&self->ticker);
    sampler_leave_region(self->fork_points);
    sampled_thread = NULL;
    if (signal_stack_leave() && process_lock()) {
        self->next_idle = idle_threads;
        idle_threads = self;
        process_unlock();
    }
}

/* Returns the thread, whose ticker is yet to start; or NULL. */
static struct sampled_thread *prepare_thread(void)
{
    was_adopted = true;
    struct sampled_thread *self = take_thread();
    if (self) {
        pthread_setspecific(exit_key, self);
        /* A thread may be on a coroutine's small stack, or near the end of its own. */
        signal_stack_use((char *)self - SIGNAL_STACK_BYTES);
        sampled_thread = self;
        signals_reclaim();
        signals_let_through(true);
        flops_thread_begins(&self->counted);
    }
    return self;
}

void sampler_adopt_thread(void)
{
    if (was_adopted || !is_on())
        return;
    int saved_errno = errno;
    struct sampled_thread *self = prepare_thread();
    if (!self || !ticker_start(&self->ticker))
        count_unsampled_thread();
    /* Or else its work for that region would not be counted. */
    if (thread_starter && process.journal.header && process.journal.header->counters)
        thread_self();
    errno = saved_errno;
    flops_resume();
}

void sampler_after_creating_thread(void)
{
    int saved_errno = errno;
    if (is_on())
        signals_reclaim();
    errno = saved_errno;
    flops_resume();
}

static bool imports_nothing(const struct elf_object *object)
{
    for (size_t table = 0; table < 2; table++)
        for (size_t i = 0; i < object->relocations[table].count; i++)
            if (ELF64_R_SYM(object->relocations[table].entries[i].r_info))
                return false;
    return true;
}

/* A program that does without libc, as Go's may, also replaces the thread pointer. */
static int find_owner_of_signals(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct elf_object object;
    if (!elf_open(&object, info))
        return false;
    if ((uintptr_t)object.segments == getauxval(AT_PHDR) && !*object.path &&
        imports_nothing(&object))
        return true;
    return libc_calls_are_wrapped_by(&object) &&
           !patterns_match("libc.so*,libpthread.so*", object.soname, false);
}

static void take_in(const struct elf_object *object, struct module *module)
{
    if (!elf_holds(object, &state)) {
        libc_calls_redirect(object);
        if (flops_is_on())
            rewrites_redirect(object);
    }
    if (module)
        python_examine(&(struct peeker){0}, object, module);
    if (module && flops_is_on() && module->role != MODULE_SYSTEM && module->role != MODULE_LOADER)
        module->must_run_in_place |= rewrites_forbid_copies(object);
}

static enum sampler_state start(void)
{
    /* Valgrind would print a complaint at each probe of memory. */
    const char *preloaded = getenv("LD_PRELOAD");
    if (dl_iterate_phdr(find_owner_of_signals, NULL) ||
        (preloaded && strstr(preloaded, "vgpreload")))
        return SAMPLER_SIGNALS_WRAPPED;
    if (!peek_works() || pthread_key_create(&exit_key, at_thread_exit) != 0 || !modules_start() ||
        !libc_calls_start() || !signals_start(on_signal))
        return SAMPLER_REFUSED;
    is_compiler =
        !process.journal.header && patterns_match(COMPILERS, program_invocation_short_name, false);
    if ((process.features & FEATURE_ROOFLINE) && !is_compiler)
        flops_start();
    modules_scan(take_in);
    struct sampled_thread *self = prepare_thread();
    return self ? ticker_choose(&self->ticker, period_ns()) : SAMPLER_REFUSED;
}

void sampler_catch_up(void)
{
    int saved_errno = errno;
    if (state == SAMPLER_OFF) {
        state = SAMPLER_REFUSED; /* starting may load an object, and so come here again */
        state = start();
        if (!is_on())
            modules_end_scans();
        if (process.journal.header)
            sampler_describe(process.journal.header);
    }
    if (is_on())
        signals_reclaim();
    if (is_on() && modules_scan(take_in))
        flops_invalidate();
    errno = saved_errno;
    /* A script's many short commands are left alone until they have run for a tick. */
    if (is_on() && process.journal.header)
        flops_resume();
}

void sampler_describe(struct journal_header *header)
{
    header->sample_period_ns = period_ns();
    header->sampler = state;
    header->is_compiler = is_compiler;
    header->flops = flops_state();
    if (is_on() && !is_compiler)
        counters_probe(header);
}

void sampler_after_fork_in_child(void)
{
    struct sampled_thread *self = sampled_thread;
    signals_after_fork_in_child();
    if (!is_on())
        return;
    idle_threads = NULL;
    frames_forget();
    modules_forget_records();
    flops_after_fork_in_child();
    python_forget_records(self ? &self->walker.python : NULL);
    if (!self)
        return;
    bool was_ticking = self->ticker.has_timer || self->ticker.perf_page;
    self->tid = (int32_t)syscall(SYS_gettid);
    self->frame = 0;
    self->trace = (struct trace_writer){0};
    if (was_ticking)
        ticker_start(&self->ticker);
}
