/* A thread's private state: where it is in its call tree, and indexes into its own records. */
#ifndef CORE_THREAD_H
#define CORE_THREAD_H

#include "core/map.h"
#include "core/source.h"
#include "core/trace/file.h"

enum {
    THREAD_SHORTCUTS = 4096
};

/* Remembers which child of `parent` a name's address led to last time. */
struct shortcut {
    const char *name;
    uint32_t parent, node;
};

struct thread {
    char *journal; /* where offsets count from */
    struct journal_thread *shared;
    uint32_t current, root;
    uint32_t own_root;      /* the one with no anchor */
    uint32_t dropped_depth; /* regions open inside `current` that found no room */
    bool is_stale;          /* a node on its path has been closed; see overlap.h */
    bool is_followed;       /* by a source, from node to node */
    void (*follow)(struct thread *thread);
    int64_t *bin, bin_end; /* the timeline's current bin */
    struct {
        int64_t due, period, stretch_began;
        int64_t spent[4];    /* in plain calls of each kind */
        int64_t *open_call;  /* where a source keeps the start and the kind of one that is open */
        uint32_t plain_node; /* where the latest was made */
        uint32_t random;
        void (*plain_calls_move)(struct thread *thread); /* sets that to the current node */
        struct history *history;                         /* or NULL; see core/history.h */
        int64_t next_look; /* with one, as `due` may then only ask for a stretch to be noted */
    } looks;               /* see core/looks.h */
    struct trace_writer trace;
    struct map children; /* hash of parent, kind and name -> offset of the node */
    struct map roots;    /* anchor -> root */
    struct overlaps *overlaps;
    struct late_names *late_names; /* NULL until the tree is full */
    struct thread *next_idle;
    _Alignas(16) char states[MOST_RANK_SOURCES][SOURCE_STATE_BYTES];
    struct shortcut shortcuts[THREAD_SHORTCUTS];
};

extern __thread struct thread *thread_of_caller __attribute__((visibility("hidden")));

/* The region that started the calling thread, or 0. */
extern __thread uint32_t thread_starter __attribute__((visibility("hidden")));

/* The stack frame of the thread's call into a wrapped library, or 0. What the library calls from
 * deeper frames is its own business. Unlike a flag, this recovers when an error handler throws past
 * the wrapper. */
extern __thread uintptr_t thread_call_frame __attribute__((visibility("hidden")));

struct thread *thread_attach(void);

static inline bool thread_is_stale(const struct thread *thread)
{
    return __atomic_load_n(&thread->is_stale, __ATOMIC_RELAXED);
}

/* Returns the calling thread's state, or NULL if it cannot record. */
static inline struct thread *thread_self(void)
{
    struct thread *thread = thread_of_caller;
    return __builtin_expect(thread && !thread_is_stale(thread), 1) ? thread : thread_attach();
}

static inline struct journal_node *thread_node(const struct thread *thread, uint32_t offset)
{
    return (struct journal_node *)(thread->journal + offset);
}

/* Returns the region that the thread is in, its own or its anchor, for others to work for. Returns
 * 0 outside all regions, and inside an MPI, PMIx or GPU call. */
static inline uint32_t thread_region(const struct thread *thread)
{
    const struct journal_node *node = thread_node(thread, thread->current);
    return node->kind == NODE_REGION ? thread->current : node->kind == NODE_ROOT ? node->anchor : 0;
}

void thread_move_root(struct thread *thread, uint32_t anchor);

/* Puts what the calling thread records from now on inside a region of another thread, or with 0 at
 * the top of the tree. Regions that it has left open are closed. */
static inline void thread_work_for(struct thread *thread, uint32_t anchor)
{
    if (thread->current != thread->root || thread_node(thread, thread->root)->anchor != anchor)
        thread_move_root(thread, anchor);
}

/* For the child of a fork, whose threads all belong to the parent's journal. */
void thread_forget_all(void);

/* Returns true once for each region that was open in the parent when this process was forked, and
 * always if the library was loaded after the program had started. */
bool thread_take_inherited_region(void);

#endif
