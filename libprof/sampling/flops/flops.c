#include "sampling/flops/flops.h"

#include "core/map.h"
#include "core/memory.h"
#include "sampling/flops/rewrites.h"
#include "sampling/sampled_thread.h"
#include "sampling/sampler.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* The kernel's part in a request, which no clock of ours can see. */
    SIGNAL_NS = 1500,
    /* Changes of region may spend one part in so many on collecting, after a first allowance. */
    COLLECTING_SHARE = 50,
    COLLECTING_ALLOWANCE_NS = 250000000,
    /* Or one stall of the machine could misplace all the counts of a short run. */
    FREE_COLLECTIONS = 100,
};

static const struct translator_module *module;
static enum flops_state state;
static struct counted_thread *threads;
static unsigned thread_count;
static __thread struct counted_thread *this_thread;

static bool is_left_out(const struct module *code)
{
    return code && (code->role == MODULE_OWN || code->role == MODULE_OPENMP ||
                    code->role == MODULE_MPI || code->role == MODULE_GPU);
}

static struct journal_flop_windows *totals(void)
{
    return !process_is_paused() && sample_has_journal() ? tallies_totals() : NULL;
}

static bool find_source(void *context, uintptr_t pc, struct code_source *source)
{
    struct counted_thread *self = context;
    struct module *code = modules_find(&self->tallier.peeker, pc);
    const struct address_range *part =
        code ? module_fixed_part_in(code, (struct address_range){pc, pc + 1}) : NULL;
    if (!part || code->must_run_in_place || range_holds(*part, (uintptr_t)module->step_out, 1))
        return false;
    *source = (struct code_source){*part, *part, code->base, code};
    return rewrites_leave_alone(pc, source);
}

static void book(void *context, struct counted_block *block, uint64_t count)
{
    struct counted_thread *self = context;
    if (is_left_out(block->module) || !totals())
        return;
    tallies_add(&self->tallier, block->module, &block->shape, count, &block->tally);
    if (!self->has_ticked && count * block->shape.instructions > self->most_instructions) {
        self->most_instructions = count * block->shape.instructions;
        self->busiest = *block;
    }
}

static void *get_memory(void *context, size_t size)
{
    struct counted_thread *self = context;
    self->memory_size = size;
    return self->memory = memory_try(size);
}

static struct translator_host host = {find_source, book, get_memory};

bool flops_is_on(void)
{
    return module;
}

enum flops_state flops_state(void)
{
    return state;
}

static enum flops_state load(void)
{
    struct elf_object self;
    char path[PATH_MAX];
    const char *name = module_file_name(TRANSLATOR_MODULE);
    if (!elf_open_at(&self, &state) || !copy_text(path, sizeof path - strlen(name), self.path))
        return FLOPS_NO_MODULE;
    memcpy((char *)module_file_name(path), name, strlen(name) + 1);
    if (access(path, F_OK) < 0)
        return FLOPS_NO_MODULE;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct translator_module *found =
        library ? dlsym(library, TRANSLATOR_MODULE_SYMBOL) : NULL;
    if (!found) {
        dlerror();
        return FLOPS_NOT_LOADED;
    }
    host.request.si_signo = SAMPLE_SIGNAL;
    host.request.si_code = SI_TIMER; /* an exec discards those that are pending */
    host.request.si_value.sival_ptr = &host;
    enum flops_state refusal = found->start(&host);
    if (refusal)
        return refusal;
    module = found;
    return sampler_settings.counts_exactly ? FLOPS_EXACTLY : FLOPS_IN_WINDOWS;
}

void flops_start(void)
{
    state = load();
    if (module)
        pthread_atfork(NULL, flops_resume, NULL);
}

/* Whoever holds one has all signals blocked, and waits for nothing. */
static void lock(struct counted_thread *thread)
{
    while (__atomic_exchange_n(&thread->is_locked, true, __ATOMIC_ACQUIRE))
        syscall(SYS_sched_yield);
    peek_begin(&thread->tallier.peeker, UINTPTR_MAX);
}

static void unlock(struct counted_thread *thread)
{
    __atomic_store_n(&thread->is_locked, false, __ATOMIC_RELEASE);
}

static unsigned long set_mask(unsigned long mask)
{
    unsigned long before;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &before, sizeof mask);
    return before;
}

/* Outside the handler: of `first`, and with `and_rest` of all that come after it. */
static void collect(struct counted_thread *first, bool and_rest)
{
    unsigned long mask = set_mask(~0UL);
    module->step_out();
    for (struct counted_thread *at = first; at; at = and_rest ? at->next : NULL) {
        lock(at);
        if (at->translator)
            module->collect(at->translator, NULL);
        unlock(at);
    }
    set_mask(mask);
}

static bool is_open(const struct counted_thread *self)
{
    return self && self->translator && self->translator->is_open;
}

static void do_without_memory(struct counted_thread *self)
{
    __atomic_store_n(&self->translator, NULL, __ATOMIC_RELEASE);
    memory_release(self->memory, self->memory_size);
    self->memory = NULL;
    state = FLOPS_NO_CODE_MEMORY;
    if (process.journal.header)
        process.journal.header->flops = state;
}

static void set_open(struct counted_thread *self, bool open)
{
    if (open && !self->translator && state != FLOPS_NO_CODE_MEMORY) {
        __atomic_store_n(&self->translator, module->create(self), __ATOMIC_RELEASE);
        if (!self->translator)
            do_without_memory(self);
    }
    if (!self->translator)
        return;
    if (open && !self->translator->is_open) {
        self->translator->pid = getpid();
        self->translator->tid = (int32_t)syscall(SYS_gettid);
    }
    self->translator->is_open = open;
}

static int64_t thread_cpu_ns(void)
{
    struct timespec now = {0};
    syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Returns the program's time since the latest tick, which it adds to the totals. */
static int64_t end_interval(struct counted_thread *self, struct journal_flop_windows *sums)
{
    int64_t now = thread_cpu_ns(), ns = now - self->cpu_ns - self->own_ns;
    ns = ns > 0 ? ns : 0;
    self->cpu_ns = now;
    self->own_ns = 0;
    if (!sums)
        return ns;
    self->credit_ns += ns / WINDOW_SHARE - (is_open(self) ? ns : 0);
    __atomic_fetch_add(&sums->ns, ns, __ATOMIC_RELAXED);
    if (is_open(self))
        __atomic_fetch_add(&sums->window_ns, ns, __ATOMIC_RELAXED);
    if (sums->threads < thread_count)
        sums->threads = thread_count;
    return ns;
}

/* Every stretch of the run gets its share, and chance keeps windows out of step with the program.
 */
static bool is_window_due(const struct counted_thread *self)
{
    uint64_t period_ns = 1000000000 / sampler_settings.hz;
    return sampler_settings.counts_exactly ||
           self->credit_ns > (int64_t)(hash_word((uint64_t)ticks_counter()) % period_ns);
}

void flops_thread_begins(struct counted_thread *self)
{
    if (!module)
        return;
    if (!self->is_listed) {
        self->is_listed = true;
        self->tallier.number = __atomic_fetch_add(&thread_count, 1, __ATOMIC_RELAXED);
        self->credit_ns = 1000000000 / sampler_settings.hz / WINDOW_SHARE;
        self->next = __atomic_load_n(&threads, __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(&threads, &self->next, self, true, __ATOMIC_RELEASE,
                                            __ATOMIC_RELAXED))
            continue;
    }
    self->tallier.region = thread_starter;
    self->cpu_ns = thread_cpu_ns();
    self->own_ns = 0;
    self->has_ticked = false;
    self->most_instructions = 0;
    set_open(self, is_window_due(self));
    this_thread = self;
}

static void add_time(struct counted_thread *self, struct module *code, uint32_t place,
                     enum tally_kind kind, int64_t ns)
{
    uint32_t thread = kind == TALLY_TIME ? self->tallier.number + 1 : 0;
    tallies_add(&self->tallier, code, &(struct tally_shape){place, thread, .kind = kind},
                (uint64_t)ns, &(uint32_t){0});
}

void flops_thread_ends(void)
{
    struct counted_thread *self = this_thread;
    if (!self)
        return;
    unsigned long mask = set_mask(~0UL);
    collect(self, false);
    struct journal_flop_windows *sums = process.journal.header ? totals() : NULL;
    int64_t ns = end_interval(self, sums);
    lock(self);
    if (sums && !self->has_ticked && self->most_instructions)
        add_time(self, self->busiest.module, self->busiest.shape.start, TALLY_TIME,
                 sampler_settings.counts_exactly ? ns : ns * WINDOW_SHARE);
    unlock(self);
    set_open(self, false);
    if (self->translator)
        self->translator->is_inside = false; /* it may have been cancelled in a copy */
    this_thread = NULL;
    set_mask(mask);
}

bool flops_is_request(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == &host;
}

static bool is_in_mpi_or_gpu(void)
{
    uint32_t call;
    sample_find_region(&call);
    return call;
}

static void advance(struct counted_thread *self, ucontext_t *context, bool is_in_call)
{
    if (is_open(self) && !is_in_call)
        module->advance(self->translator, &context->uc_mcontext);
    else if (self->translator)
        module->leave(self->translator, &context->uc_mcontext);
}

/* What a signal's handler is to do on the thread's own stack. */
struct errand {
    ucontext_t *context;
    mcontext_t *own;
    uint32_t region;
    bool is_in_call;
};

static void run_errand(void (*function)(void *), struct errand errand)
{
    struct counted_thread *self = this_thread;
    if (self)
        module->call_on_stack(&errand, function, self->stack + sizeof self->stack);
}

static void serve(void *data)
{
    ucontext_t *context = ((struct errand *)data)->context;
    struct counted_thread *self = this_thread;
    int64_t began = clock_ns(CLOCK_MONOTONIC);
    lock(self);
    advance(self, context, is_in_mpi_or_gpu());
    if (self->translator && !self->translator->is_inside) /* it may be about to exit, or to exec */
        module->collect(self->translator, NULL);
    unlock(self);
    self->own_ns += clock_ns(CLOCK_MONOTONIC) - began + SIGNAL_NS;
}

static void book_time(struct counted_thread *self, const mcontext_t *own, int64_t ns,
                      bool was_missed)
{
    uintptr_t pc = context_pc(own);
    struct module *code = modules_find(&self->tallier.peeker, pc);
    if (is_left_out(code))
        return;
    uint32_t place = code ? (uint32_t)(pc - code->base) : 0;
    add_time(self, code, place, TALLY_TIME, ns);
    if (was_missed)
        add_time(self, code, place, TALLY_MISSED_TIME, ns);
}

static void tick(void *data)
{
    const struct errand *e = data;
    struct counted_thread *self = this_thread;
    lock(self);
    struct journal_flop_windows *sums = totals();
    int64_t ns = end_interval(self, sums), began = clock_ns(CLOCK_MONOTONIC);
    enum whereabouts where =
        self->translator ? module->look(self->translator, e->own) : IN_ORIGINAL;
    self->tallier.region = e->region;
    self->has_ticked = true;
    if (sums && !e->is_in_call)
        book_time(self, e->own, ns, is_open(self) && where == IN_ORIGINAL);
    if (is_open(self))
        module->collect(self->translator, &e->context->uc_mcontext);
    set_open(self, (sums || sampler_settings.counts_exactly) && is_window_due(self));
    advance(self, e->context, e->is_in_call);
    unlock(self);
    self->own_ns += clock_ns(CLOCK_MONOTONIC) - began;
}

void flops_serve(ucontext_t *context)
{
    run_errand(serve, (struct errand){context});
}

void flops_tick(ucontext_t *context, mcontext_t *own, uint32_t region, bool is_in_call)
{
    run_errand(tick, (struct errand){context, own, region, is_in_call});
}

bool flops_leave(ucontext_t *context)
{
    struct counted_thread *self = this_thread;
    return self && self->translator &&
           module->leave(self->translator, &context->uc_mcontext) == IN_COPY;
}

void flops_ask(void)
{
    syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), SAMPLE_SIGNAL, &host.request);
}

void flops_invalidate(void)
{
    for (struct counted_thread *at = __atomic_load_n(&threads, __ATOMIC_ACQUIRE); at;
         at = at->next) {
        struct translator_face *translator = __atomic_load_n(&at->translator, __ATOMIC_ACQUIRE);
        if (translator)
            module->invalidate(translator);
    }
}

bool flops_give_up_memory(void)
{
    struct counted_thread *self = this_thread;
    if (!self || !self->translator || thread_count != 1)
        return false;
    unsigned long mask = set_mask(~0UL);
    collect(self, false);
    do_without_memory(self);
    set_mask(mask);
    return true;
}

void flops_resume(void)
{
    struct counted_thread *self = this_thread;
    if (is_open(self) && !self->translator->is_inside && !is_in_mpi_or_gpu())
        self->translator->resume();
}

void flops_collect(void)
{
    if (!module)
        return;
    int saved_errno = errno;
    collect(__atomic_load_n(&threads, __ATOMIC_ACQUIRE), true);
    errno = saved_errno;
    flops_resume();
}

static void collect_if_affordable(struct counted_thread *self)
{
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    if (now < self->collect_at_ns)
        return;
    int saved_errno = errno;
    collect(self, false);
    errno = saved_errno;
    if (self->collections++ < FREE_COLLECTIONS)
        return;
    if (self->collect_at_ns < now - COLLECTING_ALLOWANCE_NS)
        self->collect_at_ns = now - COLLECTING_ALLOWANCE_NS;
    self->collect_at_ns += COLLECTING_SHARE * (clock_ns(CLOCK_MONOTONIC) - now);
}

/* What MPI and GPU runtimes do while they wait is not the program's work, so it runs in place. */
void flops_move(void)
{
    struct counted_thread *self = this_thread;
    if (!is_open(self))
        return;
    uint32_t call, region = sample_find_region(&call);
    if (call) {
        module->step_out();
        return;
    }
    if (region != self->tallier.region)
        collect_if_affordable(self);
    self->tallier.region = region;
    if (!self->translator->is_inside)
        self->translator->resume();
}

/* The old cache stays mapped, as the fork may have been made by a signal's handler. */
void flops_after_fork_in_child(void)
{
    struct counted_thread *self = this_thread;
    threads = this_thread = NULL;
    thread_count = 0;
    tallies_forget();
    if (!self)
        return;
    if (self->translator)
        module->step_out();
    set_open(self, false);
    memset(self, 0, offsetof(struct counted_thread, stack));
    flops_thread_begins(self);
}
