#include "core/thread.h"

#include "core/memory.h"
#include "core/tree/overlap.h"
#include "core/tree/timeline.h"
#include "core/tree/tree.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

__thread struct thread *thread_of_caller;
__thread uint32_t thread_starter;
__thread uintptr_t thread_call_frame;
static __thread bool cannot_record;
static __thread unsigned inherited_regions;

/* Exited threads, whose records new ones take over: thread churn must not fill the journal. */
static struct thread *idle_threads;
static pthread_key_t exit_key;
static bool have_exit_key;

static void close_all(struct thread *thread)
{
    overlap_release(thread);
    tree_unwind_to(thread, thread->root);
}

static void publish_root(struct thread *thread, struct journal_node *root, uint32_t anchor)
{
    root->parent = process_offset_of(thread->shared);
    root->kind = NODE_ROOT;
    root->anchor = anchor;
    root->depth = anchor ? thread_node(thread, anchor)->depth : 0;
    journal_publish(&root->record, RECORD_NODE);
}

/* Returns the thread's own root if there is no room for another. */
static uint32_t root_for(struct thread *thread, uint32_t anchor)
{
    uint32_t *known = anchor ? map_find(&thread->roots, anchor) : &thread->own_root;
    if (known)
        return *known;
    struct journal_node *root =
        tree_has_room_for_regions() ? process_append(sizeof *root + 1) : NULL;
    if (!root) {
        process_note_gap(GAP_JOURNAL_FULL, NULL);
        return thread->own_root;
    }
    publish_root(thread, root, anchor);
    if ((known = map_put(&thread->roots, anchor)))
        *known = process_offset_of(root);
    return process_offset_of(root);
}

void thread_move_root(struct thread *thread, uint32_t anchor)
{
    if (thread->current != thread->root)
        close_all(thread);
    thread->root = root_for(thread, anchor);
    tree_move_to(thread, thread->root);
}

static void at_thread_exit(void *state)
{
    struct thread *thread = state;
    if (thread != thread_of_caller)
        return;
    close_all(thread);
    thread_of_caller = NULL;
    CALL_SOURCES(thread_ends, thread);
    if (process_lock()) {
        thread->next_idle = idle_threads;
        idle_threads = thread;
        process_unlock();
    }
}

static struct thread *take_idle_thread(void)
{
    if (!process_lock())
        return NULL;
    if (!have_exit_key)
        have_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
    struct thread *thread = idle_threads;
    if (thread)
        idle_threads = thread->next_idle;
    process_unlock();
    return thread;
}

static struct thread *create_thread(void)
{
    struct journal_thread *shared = process_append(sizeof *shared);
    struct journal_node *root = shared ? process_append(sizeof *root + 1) : NULL;
    struct thread *thread = root ? memory_get(sizeof *thread) : NULL;
    if (!thread)
        return NULL;

    thread->journal = (char *)process.journal.header;
    thread->shared = shared;
    thread->current = thread->root = thread->own_root = shared->current = process_offset_of(root);
    thread->children = (struct map)MAP_OF(uint32_t);
    thread->roots = (struct map)MAP_OF(uint32_t);
    timeline_start(thread);
    journal_publish(&shared->record, RECORD_THREAD);
    publish_root(thread, root, 0);
    return thread;
}

static void tell_all_of_move(struct thread *thread)
{
    CALL_SOURCES(thread_moved, thread);
}

/* A lone follower is called directly, as that happens at every region and call. */
static void introduce_to_sources(struct thread *thread)
{
    bool is_followed = false;
    FOR_EACH_SOURCE (source) {
        if (source->thread_attached && source->thread_attached(thread)) {
            thread->follow = is_followed ? tell_all_of_move : source->thread_moved;
            is_followed = true;
        }
    }
    thread->is_followed = is_followed;
}

struct thread *thread_attach(void)
{
    if (thread_of_caller) {
        overlap_settle(thread_of_caller);
        return thread_of_caller;
    }
    if (cannot_record || !process_journal())
        return NULL;
    struct thread *thread = take_idle_thread();
    if (!thread)
        thread = create_thread();
    if (!thread) {
        cannot_record = true;
        return NULL;
    }
    thread->shared->tid = (int32_t)syscall(SYS_gettid);
    thread_work_for(thread, thread_starter);
    trace_thread_begins(thread);
    looks_begin(thread);
    thread_of_caller = thread;
    if (have_exit_key)
        pthread_setspecific(exit_key, thread);
    introduce_to_sources(thread);
    return thread;
}

void thread_forget_all(void)
{
    struct thread *thread = thread_of_caller;
    if (thread)
        inherited_regions += thread_node(thread, thread->current)->depth -
                             thread_node(thread, thread->root)->depth + thread->dropped_depth;
    thread_of_caller = NULL;
    thread_starter = 0;
    idle_threads = NULL;
    overlap_forget_all();
    cannot_record = false;
}

bool thread_take_inherited_region(void)
{
    if (!inherited_regions)
        return process.started_late;
    inherited_regions--;
    return true;
}
