/* What the kernel says of the CPU time of a process's threads. The process reads this as it exits,
 * and the watcher and `jobprof top` from outside. Everything here is safe in a signal handler, and
 * may change errno. */
#ifndef JOURNAL_PROCESS_READING_H
#define JOURNAL_PROCESS_READING_H

#include "journal/system.h"
#include "journal/ticks.h"

#include <stdbool.h>
#include <string.h>

/* The kernel's clocks of CPU time. The first two advance by whole ticks of its timer, for whatever
 * the tick interrupts, and are what getrusage divides the third by. */
enum cpu_clock {
    CPU_TICKED,
    CPU_TICKED_IN_USER,
    CPU_EXACT,
    CPU_OF_THREAD = 4, /* added to one of those */
};

/* Returns nanoseconds, or -1. An id of 0 is the caller. Others' threads cannot be read. */
static inline int64_t cpu_clock_ns(int id, unsigned clock)
{
    struct timespec time;
    return syscall(SYS_clock_gettime, (clockid_t)(~(unsigned)id << 3 | clock), &time) == 0
               ? time.tv_sec * INT64_C(1000000000) + time.tv_nsec
               : -1;
}

struct scheduled {
    int64_t cpu_ns;
    int64_t delay_ns; /* ready to run, with no CPU; a wait counts once it is over */
};

static inline int64_t take_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    *text += **text == ' ';
    return (int64_t)number;
}

/* Reads a thread's `schedstat`. Returns false if it has none, or the kernel keeps none. */
static inline bool scheduled_read(const char *path, struct scheduled *scheduled)
{
    char text[64] = "";
    int fd = system_open(path, O_RDONLY);
    if (fd < 0)
        return false;
    syscall(SYS_read, fd, text, sizeof text - 1);
    system_close(fd);
    const char *at = text;
    struct scheduled read = {take_number(&at)};
    read.delay_ns = take_number(&at);
    if (!take_number(&at))
        return false;
    *scheduled = read;
    return true;
}

/* Totals since the process began. */
struct process_reading {
    int64_t monotonic_ns;               /* 0 if there is no reading */
    int64_t cpu_ns, ticked_ns, user_ns; /* of all threads, ended ones too */
    struct scheduled first;             /* of its first thread */
    /* Of the other threads that still run. */
    int64_t others_delay_ns, busy_others;
};

/* Whether a thread wanted a CPU for a good part of that time. */
static inline bool is_busy_for(int64_t wanted_ns, int64_t time_ns)
{
    return wanted_ns >= time_ns / 4;
}

/* Writes "/proc/PID/task/", and returns its end. */
static inline char *folder_of_threads(char path[64], int pid)
{
    char *end = stpcpy(path, "/proc/");
    return stpcpy(pid ? append_number(end, (uint64_t)pid) : stpcpy(end, "self"), "/task/");
}

/* Fills in all but the last two. `pid` is 0 for the caller. Returns false if it is gone. */
static inline bool process_read(int pid, struct process_reading *reading)
{
    char path[64];
    struct process_reading read = *reading;
    read.monotonic_ns = clock_ns(CLOCK_MONOTONIC);
    read.cpu_ns = cpu_clock_ns(pid, CPU_EXACT);
    read.ticked_ns = cpu_clock_ns(pid, CPU_TICKED);
    read.user_ns = cpu_clock_ns(pid, CPU_TICKED_IN_USER);
    stpcpy(folder_of_threads(path, pid) - strlen("task/"), "schedstat");
    if (read.cpu_ns < 0 || !scheduled_read(path, &read.first))
        return false;
    *reading = read;
    return true;
}

/* Fills in those two, for a process that has lived for `age_ns`. */
static inline void process_read_others(int pid, int64_t age_ns, struct process_reading *reading)
{
    struct entry {
        uint64_t inode, offset;
        uint16_t size;
        uint8_t type;
        char name[];
    };
    _Alignas(struct entry) char path[64], entries[256];
    char *end = folder_of_threads(path, pid);
    int folder = system_open(path, O_RDONLY | O_DIRECTORY), seen = 0;
    if (folder < 0)
        return;
    reading->others_delay_ns = reading->busy_others = 0;
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((struct entry *)(entries + at))->size) {
            const char *name = ((struct entry *)(entries + at))->name;
            struct scheduled thread;
            if (*name == '.' || !seen++) /* the first thread is listed first */
                continue;
            stpcpy(append_number(end, (uint32_t)take_number(&name)), "/schedstat");
            if (scheduled_read(path, &thread)) {
                reading->others_delay_ns += thread.delay_ns;
                reading->busy_others += is_busy_for(thread.cpu_ns + thread.delay_ns, age_ns);
            }
        }
    }
    system_close(folder);
}

#endif
