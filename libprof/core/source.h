/* All that the library knows of a source: its hooks, the rules of its records, and a little room in
 * each thread. sources.def lists the sources. */
#ifndef CORE_SOURCE_H
#define CORE_SOURCE_H

#include "core/process.h"

struct binding;
struct look;
struct plain_call;
struct pruned;
struct record_rules;
struct thread;

enum {
    MOST_RANK_SOURCES = 16,
    SOURCE_BINDINGS = 2,
    SOURCE_STATE_BYTES = 64,
};

enum {
#define SOURCE(name) SOURCE_##name,
#include "sources.def"
#undef SOURCE
    RANK_SOURCE_COUNT
};
_Static_assert((int)RANK_SOURCE_COUNT <= MOST_RANK_SOURCES, "a thread has room for each");

/* Any member may be left out. Every process pays to relocate each pointer that is set. Unless it
 * says otherwise, a hook must leave errno alone. */
struct source_hooks {
    /* The bindings, and the hooks of the process and its threads, apply if any of these is on. */
    uint32_t features;
    struct binding *bindings[SOURCE_BINDINGS];

    /* Reads its settings, before there is a journal. May change errno. */
    void (*process_starts)(void);
    /* At start-up and after each dlopen. The loader's lock is held, or there is one thread. */
    void (*objects_loaded)(void);
    /* The running program has loaded the library itself; see core/loader/late.h. */
    void (*joined_late)(void);
    /* Before readers see it. The process is locked, perhaps in a signal handler. */
    void (*journal_created)(struct journal_header *header);
    /* Books what it holds back, before a pause, a resumption or the process's exit. */
    void (*flush)(void);
    /* In the child, where old records are out of use and each thread's state will start anew.
     * `thread` is what the caller had in the parent, or NULL. May change errno. */
    void (*forked)(struct thread *thread);

    /* Around pthread_create: on the new thread before its routine, and on its creator after. */
    void (*thread_starts)(void);
    void (*started_a_thread)(void);
    /* The calling thread is about to record for the first time. Returns whether it is to be
     * followed, which needs `thread_moved` and slows every region and call. */
    bool (*thread_attached)(struct thread *thread);
    /* A thread that any source follows has entered or left a node. */
    void (*thread_moved)(struct thread *thread);
    /* The figures of a closed node of the calling thread have gone to another; see reuse.h. */
    void (*node_folded)(struct thread *thread, uint32_t node, uint32_t into);
    /* A stretch of the calling thread has ended, and a look was due; see core/looks.h. It may run
     * in a signal handler, but never inside itself, and may change errno. */
    void (*looked)(struct thread *thread, const struct look *look);
    /* A plain call begins, and a walk can be afforded; see core/stacks/open_calls.h. It may run in
     * a signal handler. */
    void (*call_may_hang)(struct thread *thread, const struct plain_call *call, int64_t now);
    void (*thread_ends)(struct thread *thread);

    /* One for each type in its records.h, and then zeros; see core/rules.h. */
    const struct record_rules *records;
    /* The rest do what those rules cannot say, and get the source's own records alone. The first
     * two work on a child's bytes, of which only the size is checked, perhaps in a signal handler.
     * This one makes a record fit for a sum, before even that check. */
    void (*settle)(struct journal_record *record);
    /* Comes before the rules add `more` to an equal record, or item, of that type. */
    void (*reconcile)(unsigned type, void *sum, void *more);
    /* For records with names without end. It gets one that a sum lacks, and how many such the sum
     * has. It returns true if it has made the record stand for more, to be looked for again. */
    bool (*widen)(void *record, const struct journal_header *sum, uint32_t count);
    /* Mends a record of an excerpt that has lost nodes, and returns whether it stays. Without this,
     * a record goes with any that it refers to. */
    bool (*prune)(struct journal_record *record, const struct pruned *pruned);
};

/* It ends with NULL. */
extern const struct source_hooks *const source_list[] __attribute__((visibility("hidden")));

/* NOLINTBEGIN(bugprone-macro-parentheses): they declare those names */

/* Over the sources that are on in this process. */
#define FOR_EACH_SOURCE(source)                                                             \
    for (const struct source_hooks *const *at = source_list, *source; (source = *at); at++) \
        if (source->features & process.features)

#define CALL_SOURCES(hook, ...)            \
    do {                                   \
        FOR_EACH_SOURCE (source)           \
            if (source->hook)              \
                source->hook(__VA_ARGS__); \
    } while (0)

/* Defines `type *NAME_state(thread)`. The state starts as zeros, and a new thread takes over that
 * of one that has exited, with its tree. Keep anything large behind a pointer. */
#define SOURCE_THREAD_STATE(name, type)                                     \
    _Static_assert(sizeof(type) <= SOURCE_STATE_BYTES, "it fits its room"); \
    static inline type *name##_state(struct thread *thread)                 \
    {                                                                       \
        return (void *)thread->states[SOURCE_##name];                       \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
