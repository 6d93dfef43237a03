#include "mpi/polls/run.h"

#include "core/kernel_tick.h"
#include "core/memory.h"
#include "core/naps.h"
#include "mpi/polls/gaps.h"
#include "mpi/polls/polls.h"
#include "mpi/polls/times.h"

enum {
    LEAST_BATCH = 8,
    MOST_BATCH = 1024,
    LONGEST_BATCH_FLOORS = 4 * BATCH_FLOORS, /* unless it has a stall */
    POLLS_PER_LESSON = 16,                   /* where all are timed */
    LONG_RUN = 32,
    LONG_RUN_FLOORS = 1 << 16,
    /* A gap that holds nothing but the loop, in floors. */
    NATIVE_ALLOWANCE = 1,
    BINDING_ALLOWANCE = 3,
    PYTHON_ALLOWANCE = 40,
};

static void measure_clock(struct polls *polls)
{
    polls->floor = polls->reading = INT64_MAX;
    for (int attempt = 0; attempt < 4; attempt++) {
        int64_t began = read_clock_in_order(), between = began, ended = began;
        for (int i = 0; i < FINE; i++)
            between = read_clock_in_order();
        for (int i = 0; i < 2 * FINE; i++)
            ended = process_now();
        if (between - began < polls->reading)
            polls->reading = between - began;
        if (ended - between < polls->floor)
            polls->floor = ended > between ? ended - between : 1;
    }
}

static struct polls *polls_of(struct thread *thread)
{
    struct mpi_thread *state = mpi_state(thread);
    if (__builtin_expect(!state->polls, 0) && (state->polls = memory_try(sizeof *state->polls))) {
        measure_clock(state->polls);
        state->polls->random = (uint32_t)ticks_read(process.clock);
        for (size_t i = 0; i < POLLER_SHORTCUTS; i++)
            state->polls->shortcuts[i] = state->polls->pollers;
    }
    return state->polls;
}

static void stop_batch(struct polls *polls)
{
    for (struct poller *poller = polls->batch; poller; poller = poller->next_in_batch)
        poller->batch = 0;
    polls->batch = NULL;
    polls->left = 0;
}

static bool batch_has_polls(const struct polls *polls)
{
    const struct poller *poller = polls->batch;
    while (poller && !poller->untimed)
        poller = poller->next_in_batch;
    return poller;
}

static void end_run(struct polls *polls)
{
    polls->last = NULL;
    polls->run = 0;
    polls->cpu.at = 0;
    polls->measures_gap = false;
    polls->found.node = 0;
    naps.held_in = 0;
    stop_batch(polls);
}

/* The run has been ended by something other than a poll. */
static void cut_run_short(struct polls *polls)
{
    batch_abandon(polls);
    polls->cut_at = polls->run ? polls->run : polls->cut_at;
    end_run(polls);
}

/* The poller's poll has found something, and its stretch has ended. All of its polls since the last
 * such one count as one call. */
static void note_finding(const struct thread *thread, struct polls *polls, struct poller *poller)
{
    int64_t left = thread->looks.stretch_began, since = poller->asking_since;
    int64_t ticks = poller->site->ticks - poller->site->found_at;
    since = since && since < left ? since : left;
    ticks = ticks < 0 ? 0 : ticks < left - since ? ticks : left - since;
    polls->found = (struct completing_call){since, left, ticks, poller->offset, 1};
    poller->site->found_at = poller->site->ticks;
    poller->asking_since = 0;
}

struct completing_call poll_finding(struct thread *thread)
{
    const struct polls *polls = mpi_state(thread)->polls;
    return polls ? polls->found : (struct completing_call){0};
}

static struct poller *find_poller(struct thread *thread, struct polls *polls, uint32_t node,
                                  const struct mpi_call *call, const word *arg)
{
    struct journal_call_site *site = visit_site(thread, node, call, arg);
    struct poller **shortcut = poll_shortcut(polls, arg), *poller = *shortcut;
    for (size_t i = 0; i < POLLERS && (poller->site != site || poller->offset != node); i++)
        poller = &polls->pollers[i];
    if (poller->site != site || poller->offset != node) {
        poller = &polls->pollers[polls->next_to_replace++ % POLLERS];
        if (poller->batch || poller == polls->last)
            cut_run_short(polls);
        int64_t floors = site->key.kind == FRAME_PYTHON      ? PYTHON_ALLOWANCE
                         : site_is_direct(thread, node, arg) ? NATIVE_ALLOWANCE
                                                             : BINDING_ALLOWANCE;
        *poller = (struct poller){.node = thread_node(thread, node),
                                  .site = site,
                                  .offset = node,
                                  .allowance = floors * polls->floor};
    }
    /* Among threads, a request must be looked up before it completes and its handle is reused. */
    bool is_quick = !thread->is_followed && !(mpi_concurrent && (call->requests || call->handle)) &&
                    site_is_direct(thread, node, arg);
    poller->quick_key = is_quick ? poll_key(call, arg) : 0;
    poller->parent = thread->current;
    poller->envelope = thread->shared->envelope;
    return *shortcut = poller;
}

static void join_batch(struct polls *polls, struct poller *poller)
{
    if (poller->batch)
        return;
    poller->batch = poller->node->entered = polls->last_ended;
    poller->asking_since = poller->asking_since ? poller->asking_since : poller->batch;
    poller->next_in_batch = polls->batch;
    polls->batch = poller;
}

/* A batch that is cut short cannot be measured. So it had better end before its run is cut, as the
 * last one was, and short runs are timed whole. */
static int64_t room_for_batch(const struct polls *polls)
{
    if (!polls->cut_at)
        return INT64_MAX;
    if (polls->cut_at >= LONG_RUN && polls->run + LEAST_BATCH < polls->cut_at / 4 * 3)
        return polls->cut_at - polls->run - 1;
    return polls->run >= LONG_RUN ? polls->run / 2 : 0;
}

/* A trace needs the time of every poll. */
static void start_batch(struct polls *polls, struct poller *poller)
{
    int64_t period = poller->cost + poller->gap;
    int64_t size = BATCH_FLOORS * polls->floor / (period > 0 ? period : 1);
    int64_t room = room_for_batch(polls);
    if (size < LEAST_BATCH || poller->timed < POLLS_TO_LEARN_FROM || trace_is_on() || !room ||
        (!polls->kernel_tick && !(polls->kernel_tick = kernel_tick())))
        return;
    size = size < MOST_BATCH ? size : MOST_BATCH;
    if (polls->until_sample <= 0) { /* at random, so as not to keep step with the loop */
        polls->random = polls->random * 1664525 + 1013904223;
        polls->drawn = polls->until_sample =
            (int32_t)(size / 2 + (size * (polls->random >> 16) >> 16));
    }
    polls->left = polls->until_sample < room ? polls->until_sample : (int32_t)room;
    polls->tick = *polls->kernel_tick;
    polls->pause = __atomic_load_n(&process.pause, __ATOMIC_RELAXED);
    join_batch(polls, poller);
}

/* The poller's poll was empty, and its stretch has ended at `end`. `due` is when a look was due
 * before it. */
static void go_on_with_run(struct thread *thread, struct polls *polls, struct poller *poller,
                           int64_t end, int64_t due)
{
    if (!polls->run++)
        polls->run_began = end;
    polls->last = poller;
    polls->last_ended = end;
    polls->resumed = thread->looks.due == due ? end : process_now();
    naps.spins_in = poller_waits(poller) ? poller->offset : 0;
    naps.spins_from = end;
    naps.spins_until = polls->resumed + ticks_of_floors(polls, LONGEST_BATCH_FLOORS);
    if (poller_waits(poller))
        polls_note_cpu_time(polls, end);
    else
        polls->cpu.at = 0;
    naps.ticks = 0;
    naps.held_in = poller->wastes_naps ? 0 : end;
}

void poll_end_untimed(struct thread *thread, struct poller *poller, bool is_empty)
{
    struct polls *polls = mpi_state(thread)->polls;
    if (thread->current != poller->offset && !tree_unwind_to(thread, poller->offset)) {
        call_site_abandon(thread);
        end_run(polls);
        return;
    }
    poll_close_untimed(thread, poller);
    tree_move_to(thread, poller->parent);
    bool goes_on = !poll_batch_is_over(thread, polls, poller);
    if (is_empty && goes_on)
        return;
    int64_t due = thread->looks.due;
    struct batch_end end = {process_now(), poller, goes_on ? TICK_NOWHERE : TICK_IN_POLL,
                            !is_empty};
    batch_close(thread, polls, &end);
    stop_batch(polls);
    if (is_empty) {
        go_on_with_run(thread, polls, poller, thread->looks.stretch_began, due);
    } else {
        polls->cut_at = 0;
        end_run(polls);
        note_finding(thread, polls, poller);
    }
}

/* What lay between the latest timed poll and the next. */
struct approach {
    int64_t since; /* where the next one's visit begins */
    bool was_quick, is_sample;
};

/* Naps that are not held leave a trace, but still show whether the next had better be. */
static void judge_naps_outside_run(const struct thread *thread, struct polls *polls, int64_t now,
                                   unsigned requests)
{
    if (naps.ticks)
        polls->last->wastes_naps =
            thread->looks.stretch_began != naps.ended || !gap_is_waiting(polls, now, requests);
}

static struct approach approach(struct thread *thread, struct polls *polls, struct poller *poller,
                                unsigned requests)
{
    int64_t now = process_now();
    int64_t arrived = polls->arrived > polls->resumed ? polls->arrived : now;
    struct approach approach = {.since = now};
    struct poller *last = polls->last;
    if (last && (polls->last_ended != thread->looks.stretch_began || now < polls->last_ended)) {
        judge_naps_outside_run(thread, polls, now, requests);
        cut_run_short(polls);
    } else if (batch_has_polls(polls)) {
        bool has_ticked = polls->tick != *polls->kernel_tick;
        struct batch_end end = {now, poller, has_ticked ? TICK_IN_GAP : TICK_NOWHERE, false};
        approach.was_quick = batch_close(thread, polls, &end);
        approach.is_sample = polls->until_sample <= 0;
    } else if (last) {
        bool waits = gap_is_waiting(polls, arrived, requests);
        approach.since = waits ? polls->last_ended : now;
        approach.was_quick = !naps.ticks && now - polls->resumed <
                                                ticks_of_floors(polls, SHORT_GAP_FLOORS + requests);
        if (naps.ticks) {
            last->wastes_naps = !waits;
            polls->cpu.at = 0;
        }
    }
    stop_batch(polls);
    if (poller->owed >= FINE && approach.since == now)
        poller_collect(thread, poller, now);
    return approach;
}

/* As visit_run_as, but a visit that ends a wait begins where the poll before it ended. */
static int run_timed(struct thread *thread, struct polls *polls, struct poller *poller,
                     const struct mpi_call *call, const word *arg, bool is_idle)
{
    unsigned requests = call->count && (int)arg[call->count] > 0 ? (unsigned)arg[call->count] : 0;
    __asm__(".cfi_personality 0x1b, visit_unwound");
    thread_call_frame = (uintptr_t)arg;
    struct approach way = approach(thread, polls, poller, requests);
    struct journal_node *node = poller->node;
    tree_move_to(thread, poller->offset);
    node->uncounted = false;
    node->calls++;
    node->entered = way.since;
    node->ticks -= way.since;
    poller->asking_since = poller->asking_since ? poller->asking_since : way.since;
    call_site_enter(poller->site, node);
    if (way.since > thread->looks.stretch_began)
        stretch_ends(thread, poller->parent, NULL, way.since);

    bool teaches = way.is_sample || poller->timed < POLLS_TO_LEARN_FROM ||
                   (way.was_quick && !polls->has_batches && poller->timed % POLLS_PER_LESSON == 0);
    int64_t began = teaches ? read_clock_in_order() : 0;
    int result = visit_invoke(call, arg);
    int64_t took = teaches ? read_clock_in_order() - began : 0;
    thread_call_frame = 0;
    if (__builtin_expect(thread->current != poller->offset, 0) &&
        !tree_unwind_to(thread, poller->offset)) {
        call_site_abandon(thread);
        end_run(polls);
        return result;
    }
    int64_t end = tree_close(node), due = thread->looks.due;
    call_site_leave(poller->site, node, end);
    tree_move_to(thread, poller->parent);
    timeline_add(thread, node->entered, end);
    stretch_ends(thread, poller->offset, NULL, end);

    if (teaches) /* a tick's interrupt is none of the poll's work */
        poller_add_sample(polls, poller, took,
                          way.is_sample && polls->tick == *polls->kernel_tick ? polls->drawn : 0);
    poller->timed += poller->timed < UINT32_MAX ? 1 : -(uint32_t)POLLS_TO_LEARN_FROM;
    if (result != 0 || !(is_idle || poll_is_empty(call, arg))) {
        end_run(polls);
        note_finding(thread, polls, poller);
        return result;
    }
    go_on_with_run(thread, polls, poller, end, due);
    if (!poller_waits(poller) && polls->run >= LONG_RUN &&
        end - polls->run_began > ticks_of_floors(polls, LONG_RUN_FLOORS))
        poll_gaps_watch(caller_of(arg).pc, (uintptr_t)mpi_originals[call->index]);
    polls->measures_gap = way.was_quick && teaches;
    if (way.was_quick && !polls->measures_gap)
        start_batch(polls, poller);
    polls->has_batches = polls->left > 0 || way.is_sample;
    return result;
}

int poll_run(struct thread *thread, const struct mpi_call *call, const word *arg, bool is_idle)
{
    bool is_paused = process_is_paused(); /* and the clock stands still */
    struct polls *polls = is_paused ? mpi_state(thread)->polls : polls_of(thread);
    uint32_t node = tree_find_constant(thread, call->name, NODE_MPI, &mpi_filter);
    if (__builtin_expect(!polls || !node || is_paused, 0)) {
        if (polls)
            cut_run_short(polls);
        return visit_run(thread, call, arg).result;
    }
    struct poller *poller = find_poller(thread, polls, node, call, arg);
    if (polls->left <= 0 || poller->timed < POLLS_TO_LEARN_FROM ||
        polls->last_ended != thread->looks.stretch_began || polls->tick != *polls->kernel_tick)
        return run_timed(thread, polls, poller, call, arg, is_idle);

    polls->left--;
    join_batch(polls, poller);
    tree_move_to(thread, node);
    thread_call_site = poller->site;
    poll_open_untimed(thread, poller, arg);
    int result = visit_invoke(call, arg);
    thread_call_frame = 0;
    poll_end_untimed(thread, poller, result == 0 && (is_idle || poll_is_empty(call, arg)));
    return result;
}

/* Under a trace, our own work is most of what lies between two polls' visits. A stall in it must
 * not pass for the program's work, so a loop that only waits has its gaps marked more closely. */
static bool marks_gap(const struct polls *polls)
{
    return trace_is_on() && polls->last && poller_waits(polls->last);
}

static void end_measured_gap(const struct thread *thread, struct polls *polls)
{
    int64_t now = read_clock_in_order();
    polls->measures_gap = false;
    if (polls->last_ended == thread->looks.stretch_began && !naps.ticks)
        poller_add_gap(polls, polls->last, now - polls->gap_began,
                       poll_gaps_clock_reads - polls->clock_reads_before);
}

void poll_arrives(struct thread *thread)
{
    struct polls *polls = mpi_state(thread)->polls;
    if (polls && polls->measures_gap)
        end_measured_gap(thread, polls);
    else if (polls && marks_gap(polls))
        polls->arrived = process_now();
}

void poll_departs(struct thread *thread)
{
    struct polls *polls = mpi_state(thread)->polls;
    if (polls && marks_gap(polls))
        polls->resumed = process_now();
    if (!polls || !polls->measures_gap)
        return;
    polls->clock_reads_before = poll_gaps_clock_reads;
    polls->gap_began = read_clock_in_order();
}
