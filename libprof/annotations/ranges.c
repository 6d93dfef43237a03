#include "annotations/ranges.h"

#include "annotations/range_host.h"
#include "annotations/regions.h"
#include "core/options.h"
#include "core/tree/overlap.h"

#include <string.h>

enum {
    STACK_BITS = 4,
    STACKS = 1 << STACK_BITS, /* domains in which one thread can have ranges pushed at once */
    NAME_BYTES = JOURNAL_NAME_MAX + 1,
};

/* A stack is only a depth: an open range's node is tagged with its stack and level. So one that is
 * not recorded, or was pushed before a fork, needs no entry anywhere. Stack 0 is for no domain. */
static __thread struct {
    const char *domains[STACKS];
    uint32_t depths[STACKS];
    uint32_t without_stack; /* open ranges that found no stack */
} stacks;

/* Returns STACKS if the domain has none. */
static unsigned find_stack(const char *domain)
{
    unsigned stack = 0;
    while (stack < STACKS && stacks.domains[stack] != domain)
        stack++;
    return stack;
}

/* One that was never used if possible, so that domains which take turns keep theirs. */
static unsigned take_stack(const char *domain)
{
    unsigned taken = STACKS;
    for (unsigned stack = 1; stack < STACKS && (taken == STACKS || stacks.domains[taken]); stack++)
        if (!stacks.depths[stack])
            taken = stack;
    if (taken < STACKS)
        stacks.domains[taken] = domain;
    return taken;
}

/* With level -1 of stack 0, it would be that of a range with an id. */
static uint32_t tag_of(unsigned stack, uint32_t level)
{
    return ((level + 1) << STACK_BITS | stack) << RANGE_TAG_BITS | RANGE_TAG;
}

static const char *full_name(const char *domain, const char *name, char buffer[NAME_BYTES])
{
    name = name && *name ? name : "(unnamed)";
    if (!domain || !*domain)
        return name;
    size_t length = strnlen(domain, JOURNAL_NAME_MAX - 1);
    memcpy(buffer, domain, length);
    buffer[length++] = ':';
    copy_text(buffer + length, NAME_BYTES - length, name);
    return buffer;
}

/* Returns the calling thread, or NULL if it is not to record this. */
static inline struct thread *thread_recording(const char *name)
{
    bool has_filter = options.regions.include || options.regions.exclude;
    if (has_filter && !filter_admits(&options.regions, name))
        return NULL;
    struct thread *thread = thread_self();
    return thread && !thread_is_in_call(thread) ? thread : NULL;
}

static inline uint32_t find_or_drop(struct thread *thread, const char *name)
{
    uint32_t node = thread->dropped_depth ? 0 : regions_find(thread, name);
    if (!node)
        process_note_gap(GAP_REGION_DROPPED, name);
    return node;
}

static inline int push(const char *domain, const char *name, bool has_symbol)
{
    char buffer[NAME_BYTES];
    name = full_name(domain, name, buffer);
    unsigned stack = find_stack(domain);
    if (stack == STACKS && (stack = take_stack(domain)) == STACKS) {
        stacks.without_stack++;
        process_note_gap(GAP_REGION_DROPPED, name);
        return -1;
    }
    uint32_t level = stacks.depths[stack]++;
    struct thread *thread = thread_recording(name);
    uint32_t node = thread ? find_or_drop(thread, name) : 0;
    if (node) {
        thread_node(thread, node)->handle = tag_of(stack, level);
        if (has_symbol)
            thread_node(thread, node)->has_symbol = true;
        tree_enter(thread, node);
    }
    return (int)(level & INT32_MAX);
}

int ranges_push(const char *domain, const char *name)
{
    return push(domain, name, false);
}

int ranges_push_symbol(const char *domain, const char *name)
{
    return push(domain, name, true);
}

static void pop_out_of_turn(struct thread *thread, uint32_t tag)
{
    if (thread_is_stale(thread))
        overlap_settle(thread);
    for (uint32_t at = thread->current; at > thread->root; at = thread_node(thread, at)->parent) {
        if (thread_node(thread, at)->handle == tag && node_is_open(thread_node(thread, at))) {
            overlap_close(thread, at);
            return;
        }
    }
}

int ranges_pop(const char *domain)
{
    unsigned stack = find_stack(domain);
    if (stack == STACKS || !stacks.depths[stack]) {
        if (stacks.without_stack)
            stacks.without_stack--;
        else if (!process.started_late)
            process_note_gap(GAP_STRAY_END, "the pop of a range");
        return -1;
    }
    uint32_t level = --stacks.depths[stack], tag = tag_of(stack, level);
    struct thread *thread = thread_of_caller;
    struct journal_node *node = thread ? thread_node(thread, thread->current) : NULL;
    if (node && node->handle == tag && !thread_is_stale(thread)) {
        node->handle = 0;
        tree_leave(thread);
    } else if (node) {
        pop_out_of_turn(thread, tag);
    }
    return (int)(level & INT32_MAX);
}

uint64_t ranges_start(const char *domain, const char *name)
{
    char buffer[NAME_BYTES];
    name = full_name(domain, name, buffer);
    struct thread *thread = thread_recording(name);
    return thread ? overlap_start(thread, name, regions_find) : OVERLAP_UNRECORDED;
}

void ranges_end(uint64_t id)
{
    overlap_end(id);
}

void ranges_mark(const char *domain, const char *name)
{
    char buffer[NAME_BYTES];
    name = full_name(domain, name, buffer);
    struct thread *thread = process_is_paused() ? NULL : thread_recording(name);
    uint32_t offset = thread ? find_or_drop(thread, name) : 0;
    if (!offset)
        return;
    struct journal_node *node = thread_node(thread, offset);
    node->shortest = 0;
    node->calls++;
    if (trace_is_on()) {
        node->entered = process_now();
        trace_visit(node, node->entered);
    }
}

static const char *intern(const char *text)
{
    return (const char *)regions_handle_for(text);
}

__attribute__((visibility("default"))) int jobprof_connect_ranges(int version,
                                                                  struct range_host *host)
{
    process_start();
    if (version != RANGE_HOST_VERSION || !(process.features & FEATURE_REGIONS))
        return -1;
    /* One by one, since every process would pay to relocate a constant table. */
    host->intern = intern;
    host->push = ranges_push;
    host->pop = ranges_pop;
    host->start = ranges_start;
    host->end = ranges_end;
    host->mark = ranges_mark;
    host->push_symbol = ranges_push_symbol;
    host->set_paused = process_set_paused;
    return 0;
}
