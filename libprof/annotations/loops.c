#include "annotations/loops.h"

#include "annotations/records.h"
#include "annotations/regions.h"
#include "annotations/state.h"
#include "core/tree/overlap.h"

/* Returns the innermost open region or range of that name, or 0. */
static uint32_t find_loop(const struct thread *thread, const char *name)
{
    for (uint32_t at = thread->current; at > thread->root; at = thread_node(thread, at)->parent) {
        const struct journal_node *node = thread_node(thread, at);
        if (node->kind == NODE_REGION && node_is_open(node) &&
            strncmp(tree_name(node), name, JOURNAL_NAME_MAX) == 0)
            return at;
    }
    return 0;
}

/* Returns the record of an open region, or NULL if it has none and `may_add` is false. */
static struct journal_loop *record_of(struct thread *thread, uint32_t region, bool may_add)
{
    struct journal_loop **known = map_find(&annotations_state(thread)->loops, region);
    if (known || !may_add)
        return known ? *known : NULL;

    struct journal_loop *loop = tree_has_room_for_regions() ? process_append(sizeof *loop) : NULL;
    if (!loop || !(known = map_put(&annotations_state(thread)->loops, region))) {
        process_note_gap(GAP_ITERATION_DROPPED, tree_name(thread_node(thread, region)));
        return NULL;
    }
    loop->region = region;
    loop->shortest = INT64_MAX;
    journal_publish(&loop->record, RECORD_LOOP);
    return *known = loop;
}

static void double_bin_width(struct journal_loop *loop)
{
    const int64_t *narrow = loop->bins[loop->shift & 1];
    int64_t *wide = loop->bins[~loop->shift & 1];
    for (size_t i = 0; i < JOURNAL_LOOP_BINS; i++)
        wide[i] = 2 * i < JOURNAL_LOOP_BINS ? narrow[2 * i] + narrow[2 * i + 1] : 0;
    __atomic_store_n(&loop->shift, loop->shift + 1, __ATOMIC_RELEASE);
}

/* Unsigned, since the program's numbers may be anything. */
static void follow_numbering(struct journal_loop *loop)
{
    uint64_t since_first = (uint64_t)loop->index - (uint64_t)loop->first_index;
    if (loop->iterations == 0) {
        loop->first_index = loop->index;
        loop->index_step = 1;
    } else if (loop->iterations == 1) {
        loop->index_step = (int64_t)since_first;
    } else if (since_first != loop->iterations * (uint64_t)loop->index_step) {
        loop->index_step = 0;
    }
}

static void add_iteration(struct journal_loop *loop, int64_t took)
{
    uint64_t before = loop->iterations;
    if (before) { /* Welford's way, which keeps its precision when times barely differ */
        double count = (double)before, off = (double)took * count - (double)loop->ticks;
        loop->squares += off * off / (count * (count + 1));
    }
    if (took < loop->shortest)
        loop->shortest = took;
    if (took > loop->longest) {
        loop->longest = took;
        loop->longest_at = before;
    }
    follow_numbering(loop);
    if (before >> loop->shift >= JOURNAL_LOOP_BINS)
        double_bin_width(loop);
    loop->bins[loop->shift & 1][before >> loop->shift] += took;
    loop->ticks += took;
    __atomic_store_n(&loop->iterations, before + 1, __ATOMIC_RELEASE);
}

static void end_open_iteration(const struct thread *thread, struct journal_loop *loop, int64_t now)
{
    /* One of an earlier visit was left by a jump, and nobody knows when. */
    if (loop->began && loop->visit == thread_node(thread, loop->region)->entered)
        add_iteration(loop, now > loop->began ? now - loop->began : 0);
    loop->began = 0;
}

void loops_begin_iteration(const char *name, long long index)
{
    struct thread *thread = thread_self();
    if (!thread || thread->dropped_depth)
        return;
    uint32_t region = name ? find_loop(thread, name) : 0;
    if (!region && !process.started_late)
        process_note_gap(name ? GAP_STRAY_ITERATION : GAP_NULL_NAME, name);
    struct journal_loop *loop = region ? record_of(thread, region, true) : NULL;
    if (!loop)
        return;
    int64_t now = process_now();
    end_open_iteration(thread, loop, now);
    loop->index = index;
    loop->visit = thread_node(thread, region)->entered;
    loop->began = process_is_paused() ? 0 : now;
}

void loops_end_iteration(const char *name)
{
    struct thread *thread = thread_of_caller ? thread_self() : NULL;
    uint32_t region = thread && name && !thread->dropped_depth ? find_loop(thread, name) : 0;
    struct journal_loop *loop = region ? record_of(thread, region, false) : NULL;
    if (loop && loop->began)
        end_open_iteration(thread, loop, process_now());
}

void loops_end(const char *name)
{
    loops_end_iteration(name);
    regions_end(name);
}

void loops_end_iterations_inside(struct thread *thread, uint32_t region)
{
    for (uint32_t at = thread->current; at > region; at = thread_node(thread, at)->parent) {
        struct journal_loop *loop = record_of(thread, at, false);
        if (loop)
            end_open_iteration(thread, loop, process_now());
    }
}

void loops_hold(struct thread *thread, uint32_t region, struct jobprof_held *held)
{
    struct journal_loop *loop = record_of(thread, region, false);
    held->is_iterating = loop && loop->began && loop->visit == thread_node(thread, region)->entered;
    if (held->is_iterating) {
        held->index = loop->index;
        held->ticks = process_now() - loop->began;
        loop->began = 0;
    }
}

void loops_resume(struct thread *thread, const struct jobprof_held *held)
{
    struct journal_loop *loop =
        held->is_iterating ? record_of(thread, thread->current, true) : NULL;
    if (loop) {
        loop->index = held->index;
        loop->visit = thread_node(thread, thread->current)->entered;
        loop->began = loop->visit - held->ticks;
    }
}
