/* The process: whether it records, as which rank, and the one journal that its threads share.
 * Nothing here changes errno. */
#ifndef CORE_PROCESS_H
#define CORE_PROCESS_H

#include "journal/ticks.h"
#include "journal/writer.h"

#include <stdbool.h>
#include <sys/types.h>

struct process {
    /* Read on every recorded call. */
    int64_t pause; /* a copy of the header's */
    unsigned clock;

    unsigned features; /* 0 unless this process may record */
    bool started_late; /* the program loaded the library; see late.h */
    bool is_confined;  /* see core/confinement.h */
    pid_t pid;
    const char *arguments, *arguments_end; /* their text, or NULL */
    char spool[SPOOL_PATH_MAX];
    struct journal journal;
};

extern struct process process __attribute__((visibility("hidden")));

/* Reads the environment, once. The first process of a rank creates its journal now. */
void process_start(void);

/* Reads it again, in a process that does not record so far. */
void process_start_again(void);

/* For the child of a fork, before anything else. */
void process_note_fork(void);

/* False in the child of a vfork, which must not leave what it learns to its parent. */
bool process_is_callers(void);

/* Returns the journal's header, creating the journal on first use. NULL if there cannot be one. */
struct journal_header *process_journal(void);

/* Guards what threads share. Returns false, without waiting, in a signal handler that has
 * interrupted the holder. The holder cannot be cancelled, and gets its errno back on unlocking.
 * Behind the shield it waits for a second at most, for the reason given below. */
bool process_lock(void);
void process_unlock(void);

/* The same behind the shield, and so with a short wait: the holder may have been stopped by one of
 * the program's signals, until all threads answer it. */
bool process_try_lock(void);

/* As process_journal, with that wait. */
struct journal_header *process_try_journal(void);

/* Returns an unfinished record of `size` bytes, or NULL after counting the gap. */
void *process_append(size_t size);

static inline uint32_t process_offset_of(const void *record)
{
    return (uint32_t)((const char *)record - (const char *)process.journal.header);
}

/* Counts something that the profile will lack. The first `example` of each gap is kept; it may be
 * NULL. Creates no journal: a process that never records has nothing to explain. From HEADER_GAPS
 * on, the caller must not hold the process's lock. */
void process_note_gap(enum journal_gap gap, const char *example);

/* The same by any amount, which may be negative. */
void process_count_gap(enum journal_gap gap, int64_t change, const char *example);

/* Notes a gap if the variable that should name our module names another. nsys and its like set
 * these for the program that they start. */
void process_note_if_taken(const char *variable, const char *module);

/* The time, in ticks, on the clock that stands still during a pause. */
static inline int64_t process_now(void)
{
    int64_t pause = __atomic_load_n(&process.pause, __ATOMIC_RELAXED);
    return __builtin_expect(pause >= 0, 1) ? ticks_read(process.clock) - pause : -pause;
}

static inline bool process_is_paused(void)
{
    return __atomic_load_n(&process.pause, __ATOMIC_RELAXED) < 0;
}

void process_set_paused(bool paused);

/* Copies as much of `text` as fits, and terminates it. Returns whether all of it did. */
bool copy_text(char *buffer, size_t size, const char *text);

#endif
