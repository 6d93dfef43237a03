#include "io/visit.h"

#include "core/shield.h"
#include "core/trace/trace.h"
#include "core/tree/tree.h"
#include "io/commons.h"
#include "io/shelves.h"

#include <errno.h>
#include <pthread.h>

enum {
    /* A thread that does less gets no tree and no call paths. */
    MOST_UNATTACHED_CALLS = 1024,
    MOST_UNATTACHED_TICKS = 1 << 22,
    MOST_SHOWN_CALLS = 1024,
    KERNEL_COUNTS_TICKS = 1 << 28,
};

__thread struct journal_io_call *io_shown_call;

static __thread struct {
    uint32_t calls;
    bool has_begun;
    uint64_t ticks;
} unattached;

/* The process's lock guards these. Each record's `file` is the offset of the next while it is idle.
 */
static uint32_t idle_calls, shown_calls;
static pthread_key_t exit_key;
static bool has_exit_key;

static int64_t kernel_counts_due;

void visit_forked(void)
{
    io_shown_call = NULL;
    memset(&unattached, 0, sizeof unattached);
    idle_calls = shown_calls = 0;
}

/* A thread that is cancelled leaves its call this way. */
static void at_thread_exit(void *record)
{
    struct journal_io_call *call = record;
    if (call != io_shown_call)
        return;
    io_shown_call = NULL;
    call->began = 0;
    if (shelves_lock()) {
        call->file = idle_calls;
        idle_calls = process_offset_of(call);
        process_unlock();
    }
}

static void take_shown_call(void)
{
    if (!shelves_lock())
        return;
    struct journal_io_call *call = NULL;
    if (idle_calls) {
        call = (void *)((char *)process.journal.header + idle_calls);
        idle_calls = call->file;
    } else if (shown_calls < MOST_SHOWN_CALLS) {
        shown_calls++;
        call = journal_append(&process.journal, sizeof *call);
    }
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
    process_unlock();
    if (!call)
        return;
    call->tid = (int32_t)syscall(SYS_gettid);
    journal_publish(&call->record, RECORD_IO_CALL);
    io_shown_call = call;
    if (has_exit_key && call->tid != process.pid)
        pthread_setspecific(exit_key, call);
}

/* Other calls of MPI's, and those of PMIx and of a GPU's driver, open files only for themselves.
 * But MPI_Wait may finish a write to one of the program's. */
bool visit_place_slowly(struct io_visit *visit, bool is_programs_file)
{
    if (process_is_paused())
        return false;
    struct thread *thread = visit->thread;
    visit->region = thread_starter;
    if (!thread)
        return true;
    /* A stale path is left for the thread to mend, as this may be a signal handler. */
    uint32_t at = thread->current;
    const struct journal_node *node = thread_node(thread, at);
    if (node->kind > NODE_REGION) {
        visit->is_in_mpi = node->kind == NODE_MPI;
        if (!is_programs_file &&
            !(visit->is_in_mpi && strncmp(tree_name(node), "MPI_File_", 9) == 0))
            return false;
    }
    while (at && thread_node(thread, at)->kind != NODE_REGION)
        at = node_above(thread_node(thread, at));
    visit->region = at;
    return true;
}

void visit_equip(struct io_visit *visit, bool is_heavy)
{
    int saved_errno = errno;
    if (!unattached.has_begun) {
        unattached.has_begun = true;
        book_count_thread();
    }
    struct book *book = book_open();
    if (book && book->is_commons && (is_heavy || commons_budget_is_spent())) {
        book_leave_commons();
        book = book_open();
    }
    if (book && !book->is_commons) {
        if (!io_shown_call && process_is_callers())
            take_shown_call();
        bool is_due = is_heavy || trace_is_on() || unattached.calls > MOST_UNATTACHED_CALLS ||
                      unattached.ticks > MOST_UNATTACHED_TICKS ||
                      (io_shown_call && io_shown_call->tid == process.pid);
        if (!visit->thread && is_due && process_is_callers()) {
            shield_raise();
            if ((visit->thread = thread_attach()))
                visit->region = thread_region(visit->thread);
            shield_lower();
        }
    }
    visit->book = book;
    visit->shown = book && !book->is_commons ? io_shown_call : NULL;
    errno = saved_errno;
}

struct descriptor *visit_descriptor_slowly(struct io_visit *visit, int fd, bool is_heavy,
                                           struct descriptor *spare)
{
    int saved_errno = errno;
    struct descriptor *d = descriptor_get(fd, spare);
    if ((d->state & 3) == DESCRIPTOR_FILE) {
        visit_equip(visit, is_heavy);
        if (descriptor_kind(d) != DESCRIPTOR_FILE)
            d = descriptor_get(fd, spare);
    }
    if ((d->state & 3) == DESCRIPTOR_FILE && !visit->book) {
        d = spare;
        d->state = DESCRIPTOR_OTHER;
    }
    errno = saved_errno;
    return d;
}

struct journal_io_call *visit_borrow_call(void)
{
    int saved_errno = errno;
    struct journal_io_call *call = commons_borrow_call();
    errno = saved_errno;
    return call;
}

void visit_end_slowly(struct io_visit *visit)
{
    int64_t now = process_now();
    visit->ended = now > visit->began ? now : visit->began;
    unattached.calls++;
    unattached.ticks += visit_ticks(visit);
    if (!visit->book->is_commons)
        return;
    commons_count_call(visit->ended, (int64_t)visit_ticks(visit));
    if (visit->shown)
        commons_give_back(visit->shown);
}

struct descriptor *visit_check_slowly(struct io_visit *visit, int fd, struct descriptor *d,
                                      struct descriptor *spare)
{
    int saved_errno = errno;
    /* Another thread may have closed it meanwhile, and the call is then still that file's. */
    if (d != spare && d->state) {
        d = descriptor_check(fd, d, spare, visit_ticks(visit) > CHECK_TICKS);
        d->check_due = visit->ended + CHECK_TICKS;
        d = (d->state & 3) == DESCRIPTOR_FILE ? d : NULL;
    }
    if (visit->ended >= kernel_counts_due && !visit->book->is_commons) {
        kernel_counts_due = visit->ended + KERNEL_COUNTS_TICKS;
        book_kernel_counts();
        commons_drop_calls_of_the_dead();
    }
    errno = saved_errno;
    return d;
}

static void trace(const struct io_visit *visit, const struct plain_call *call,
                  const struct descriptor *d)
{
    shield_raise();
    uint32_t label = shelves_label(visit->book, d->volume, d->file, call->name);
    if (label)
        trace_event(label, visit->began, visit->ended);
    shield_lower();
}

struct tallies visit_tallies_slowly(const struct io_visit *visit, const struct plain_call *call,
                                    struct descriptor *d, uint64_t ticks)
{
    int saved_errno = errno;
    /* A signal handler may have forked, or another thread have made a journal. */
    bool is_own = !d->is_in_commons && visit->book == io_state.book && !visit->book->is_commons;
    struct journal_io_totals *totals = d->totals;
    struct journal_io_file *file = d->file;
    if (is_own && totals->region != visit->region)
        d->totals = totals = shelves_totals(visit->book, d->volume, visit->region);
    if (ticks > file->longest_ticks) {
        file->longest_ticks = ticks;
        file->region = is_own ? visit->region : 0;
    }
    struct tallies tallies = {{&totals->tally, &file->tally}, io_state.is_shared};
    if (visit->is_in_mpi)
        BOOK(tallies, mpi_ticks, ticks);
    if (is_own && call && visit->thread && trace_is_on())
        trace(visit, call, d);
    errno = saved_errno;
    return tallies;
}

word visit_channel(const struct io_request *r)
{
    struct thread *thread = thread_of_caller;
    if (!thread || thread_node(thread, thread->current)->kind > NODE_REGION)
        return io_pass_on(r);
    struct plain_visit visit = plain_call_begins(thread, &r->call->on_other);
    word result = io_pass_on(r);
    plain_call_ends(thread, &r->call->on_other, visit);
    return result;
}
