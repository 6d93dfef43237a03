#include "core/thread.h"

#include "core/memory.h"
#include "core/overlap.h"
#include "core/timeline.h"
#include "core/tree.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

__thread struct thread *thread_of_caller;
static __thread bool cannot_record;
static __thread unsigned inherited_regions;

/* Exited threads, whose records new ones take over: thread churn must not fill the journal. */
static struct thread *idle_threads;
static pthread_key_t exit_key;
static bool have_exit_key;

static void at_thread_exit(void *state)
{
    struct thread *thread = state;
    if (thread != thread_of_caller)
        return;
    overlap_release(thread);
    tree_unwind_to(thread, thread->root);
    thread_of_caller = NULL;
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
    thread->current = thread->root = shared->current = process_offset_of(root);
    thread->children = (struct map)MAP_OF(uint32_t);
    thread->peers = (struct map)MAP_OF(struct journal_peer *);
    timeline_start(thread);
    journal_publish(&shared->record, RECORD_THREAD);

    root->parent = process_offset_of(shared);
    root->kind = NODE_ROOT;
    journal_publish(&root->record, RECORD_NODE);
    return thread;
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
    trace_thread_begins(thread);
    thread_of_caller = thread;
    if (have_exit_key)
        pthread_setspecific(exit_key, thread);
    return thread;
}

struct journal_peer *thread_peer(struct thread *thread, int32_t rank)
{
    uint64_t key = (uint32_t)rank + UINT64_C(1);
    struct journal_peer **known = map_find(&thread->peers, key);
    if (known)
        return *known;

    struct journal_peer *peer = process_append(sizeof *peer);
    if (!peer)
        return NULL;
    peer->rank = rank;
    journal_publish(&peer->record, RECORD_PEER);
    known = map_put(&thread->peers, key);
    if (known)
        *known = peer;
    return peer;
}

void thread_forget_all(void)
{
    struct thread *thread = thread_of_caller;
    if (thread)
        inherited_regions += thread_node(thread, thread->current)->depth + thread->dropped_depth;
    thread_of_caller = NULL;
    idle_threads = NULL;
    overlap_forget_all();
    cannot_record = false;
}

bool thread_take_inherited_region(void)
{
    if (!inherited_regions)
        return false;
    inherited_regions--;
    return true;
}
