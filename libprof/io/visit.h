/* One call on a file: whether to record it, timing it, and showing meanwhile where the thread is.
 * Nothing here changes errno. */
#ifndef IO_VISIT_H
#define IO_VISIT_H

#include "io/calls.h"
#include "io/descriptors.h"

#include <string.h>

#define HOT static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum {
    /* A millisecond or two. A descriptor is checked this often, and a longer call is costly. */
    CHECK_TICKS = 1 << 22,
};

struct io_visit {
    struct book *book;
    struct thread *thread;         /* NULL for one that has done too little to be worth a record */
    struct journal_io_call *shown; /* may be NULL */
    struct plain_visit plain;
    int64_t began, ended;
    uint32_t region;
    bool is_in_mpi;
};

/* The calling thread's record, in the process's own journal. */
extern __thread struct journal_io_call *io_shown_call __attribute__((visibility("hidden")));

/* Says where the thread is, if the call is the program's and recording is not paused. */
bool visit_place_slowly(struct io_visit *visit, bool is_programs_file);

HOT bool visit_place(struct io_visit *visit, bool is_programs_file)
{
    struct thread *thread = visit->thread = thread_of_caller;
    visit->is_in_mpi = false;
    if (LIKELY(thread && !thread_is_stale(thread) && !process_is_paused())) {
        const struct journal_node *node = thread_node(thread, thread->current);
        visit->region = node->kind == NODE_ROOT ? node->anchor : thread->current;
        if (LIKELY(node->kind <= NODE_REGION))
            return true;
    }
    return visit_place_slowly(visit, is_programs_file);
}

/* Gives the thread and the process records of their own if they are due, as before a call that is
 * likely to be long. The book may change. */
void visit_equip(struct io_visit *visit, bool is_heavy);

struct descriptor *visit_descriptor_slowly(struct io_visit *visit, int fd, bool is_heavy,
                                           struct descriptor *spare);

/* Returns the entry of a descriptor, of a kind that says what to do with the call; the visit is
 * ready to begin if that is DESCRIPTOR_FILE. */
HOT struct descriptor *visit_descriptor(struct io_visit *visit, int fd, bool is_heavy,
                                        struct descriptor *spare, enum descriptor_kind *kind)
{
    struct descriptor *d = descriptor_peek(fd);
    *kind = descriptor_kind(d);
    if (*kind > DESCRIPTOR_FILE)
        return d;
    if (UNLIKELY(!visit_place(visit, *kind == DESCRIPTOR_FILE))) {
        *kind = DESCRIPTOR_OTHER;
        return d;
    }
    visit->shown = io_shown_call;
    visit->book = io_state.book;
    if (LIKELY(*kind == DESCRIPTOR_FILE && visit->thread && visit->shown))
        return d;
    d = visit_descriptor_slowly(visit, fd, is_heavy, spare);
    *kind = d->state & 3;
    return d;
}

struct journal_io_call *visit_borrow_call(void);

/* `file` may be NULL. */
HOT void visit_begin(struct io_visit *visit, const struct plain_call *call,
                     const struct journal_io_file *file)
{
    if (UNLIKELY(!visit->shown) && visit->book->is_commons)
        visit->shown = visit_borrow_call();
    struct journal_io_call *shown = visit->shown;
    if (LIKELY(shown)) {
        shown->file = file ? book_offset(visit->book, file) : 0;
        shown->region = visit->region;
        shown->is_in_mpi = visit->is_in_mpi;
        memcpy(shown->name, call->name, sizeof call->name);
    }
    if (LIKELY(visit->thread)) {
        visit->plain = plain_call_begins(visit->thread, call);
        visit->began = visit->plain.began;
    } else {
        visit->began = process_now();
    }
    if (LIKELY(shown))
        __atomic_store_n(&shown->began, visit->began, __ATOMIC_RELEASE);
}

void visit_end_slowly(struct io_visit *visit);

HOT void visit_end(struct io_visit *visit, const struct plain_call *call)
{
    if (LIKELY(visit->shown))
        __atomic_store_n(&visit->shown->began, 0, __ATOMIC_RELAXED);
    if (LIKELY(visit->thread))
        visit->ended = plain_call_ends(visit->thread, call, visit->plain);
    else
        visit_end_slowly(visit);
}

HOT uint64_t visit_ticks(const struct io_visit *visit)
{
    return (uint64_t)(visit->ended - visit->began);
}

/* A call is booked twice; see records.h. */
struct tallies {
    struct io_tally *of[2];
    bool is_shared;
};

#define BOOK(tallies, figure, more)                                    \
    do {                                                               \
        book_add((tallies).is_shared, &(tallies).of[0]->figure, more); \
        book_add((tallies).is_shared, &(tallies).of[1]->figure, more); \
    } while (0)

/* Books what any call has, and returns where the rest goes. `d` needs only its records. */
struct tallies visit_tallies_slowly(const struct io_visit *visit, const struct plain_call *call,
                                    struct descriptor *d, uint64_t ticks);

HOT struct tallies visit_tallies(const struct io_visit *visit, const struct plain_call *call,
                                 struct descriptor *d, uint64_t ticks)
{
    struct journal_io_totals *totals = d->totals;
    struct journal_io_file *file = d->file;
    if (UNLIKELY(totals->region != visit->region || ticks > file->longest_ticks ||
                 visit->is_in_mpi || trace_header))
        return visit_tallies_slowly(visit, call, d, ticks);
    return (struct tallies){{&totals->tally, &file->tally}, io_state.is_shared};
}

struct descriptor *visit_check_slowly(struct io_visit *visit, int fd, struct descriptor *d,
                                      struct descriptor *spare);

/* After the call, returns the entry to book it to, or NULL if it was on no file after all. */
HOT struct descriptor *visit_check(struct io_visit *visit, int fd, struct descriptor *d,
                                   struct descriptor *spare)
{
    return LIKELY(visit->ended < d->check_due) ? d : visit_check_slowly(visit, fd, d, spare);
}

/* Makes a call on a pipe, socket or terminal. */
word visit_channel(const struct io_request *r);

/* For the source's hooks. */
void visit_forked(void);

#endif
