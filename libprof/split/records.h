/* The journal's records of what threads did with their time. All times are nanoseconds. */
#ifndef SPLIT_RECORDS_H
#define SPLIT_RECORDS_H

#include "journal/layout.h"
#include "journal/process_reading.h"

enum {
    RECORD_THREAD_TIMES = 23,
    RECORD_REGION_TIMES = 24,
    RECORD_TIMES_BINS = 25,
    RECORD_PROCESS_TIMES = 26,
};

enum spent {
    /* These add up to a thread's time until its latest look. */
    SPENT_RUNNING,
    SPENT_HELPED, /* off the CPU, while the process's other threads worked */
    SPENT_IN_FILES,
    SPENT_IN_CALLS, /* of MPI, PMIx or a GPU; the tree has the exact times */
    SPENT_READY,
    SPENT_BLOCKED,
    SPENT_STATES,

    /* The timer's ticks that fell into the running time: in the kernel, and all. */
    SPENT_KERNEL_TICKS = SPENT_STATES,
    SPENT_TICKS,
    SPENT_ASLEEP,    /* a part of SPENT_BLOCKED */
    SPENT_FOR_CHILD, /* likewise */
    SPENT_ANY_CPU,   /* in any state, as is the next */
    SPENT_ANY_READY,
    /* Counts, outside all calls but those that wait. */
    SPENT_MINOR_FAULTS,
    SPENT_MAJOR_FAULTS,
    SPENT_SLEEPS,
    SPENT_PREEMPTIONS,
    SPENT_KINDS,
    SPENT_COUNTS = SPENT_KINDS - SPENT_MINOR_FAULTS
};

/* What a thread's time between two looks is divided into, before its causes are known. */
enum place {
    PLACE_ASLEEP,
    PLACE_FOR_CHILD,
    PLACE_WAITING,
    PLACE_FILES,
    PLACE_CALLS,
    PLACE_PROGRAM,
    PLACES
};

/* The kernel's figures for a thread at its latest look. */
struct thread_reading {
    int64_t monotonic_ns, cpu_ns, delay_ns;
    int64_t process_cpu_ns; /* at a recent look, or 0 */
    /* The rest is the writer's own. */
    int64_t now, pause, spent[PLACES]; /* in ticks, as are the next two */
    int64_t settled[4], in_calls[4];   /* of each plain_kind: all, and those inside other calls */
    int64_t ticked_ns, user_ns, counts[SPENT_COUNTS];
    int64_t ticks_seen[3], kernel_ticks_seen[3]; /* in the program, in files and in calls */
    int64_t company_ns, company_read_ns, slept_at_ns;
    int64_t event_ns;        /* when it last slept, or was found in the kernel */
    int64_t glimpsed_cpu_ns; /* at its latest look, even if that booked nothing */
    /* What has been measured, and not yet put down to any time. */
    int64_t delay_credit, company_credit, unread_off_ns, lag_ns;
};

/* Of one journal_thread, and so of all the threads that have had that in turn. */
struct journal_thread_times {
    struct journal_record record;
    uint32_t thread;
    uint32_t is_first; /* of its process */
    int64_t ns[SPENT_KINDS];
    int64_t born_ns;
    int64_t open_call; /* the ticks at its start, times 4, plus its plain_kind; or 0 */
    int32_t tid;       /* 0 once it has ended */
    struct thread_reading reading;
};

enum {
    OPEN_FILE_CALL = 0,
    OPEN_SLEEP = 2,
    OPEN_WAIT_FOR_CHILD = 3,
    OPEN_CALL_KINDS = 4
};

/* One thread's time directly in one region. Running time and calls are left to the tree. */
struct journal_region_times {
    struct journal_record record;
    uint32_t region;
    int64_t ns[SPENT_KERNEL_TICKS + 1];
    /* The longest that it was off the CPU between two looks, on the monotonic clock. */
    int64_t longest_from_ns, longest_to_ns;
};

enum {
    TIMES_BINS = 96,
    TIMES_BIN_BITS = 30, /* a full bin holds 2^30 */
    BINNED_KINDS = SPENT_KERNEL_TICKS + 1,
};

/* A thread's time in bins of 2^shift ns from its birth. Only the shape is used, so a reader that
 * finds the bins half way through a doubling of their width gets no total wrong. */
struct journal_times_bins {
    struct journal_record record;
    uint32_t times; /* a journal_thread_times */
    uint32_t shift;
    uint32_t bins[TIMES_BINS][BINNED_KINDS];
};

struct journal_process_times {
    struct journal_record record;
    int32_t parent;
    uint32_t is_copy; /* it was forked, and has not become another program */
    int64_t ended_delay_ns, ended_busy_threads; /* of the threads that have ended */
    struct process_reading last;                /* at its exit, if it had several threads */
};

#endif
