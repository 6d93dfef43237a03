/* How much of the spool's file system jobprof may take. The job's own shared memory is there too,
 * and a program that finds it full dies of SIGBUS. */
#ifndef JOURNAL_ROOM_H
#define JOURNAL_ROOM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MOST_HEADROOM = 256 << 20
};

/* The headroom is a quarter of the file system, or less of a large one. */
static inline bool spool_keeps_headroom(const char *spool, uint64_t bytes, unsigned eighths)
{
    struct statfs space;
    if (syscall(SYS_statfs, spool, &space) < 0 || !space.f_blocks)
        return true;
    uint64_t headroom = space.f_blocks / 4 * (uint64_t)space.f_bsize;
    headroom = headroom < MOST_HEADROOM ? headroom : MOST_HEADROOM;
    return space.f_bavail * (uint64_t)space.f_bsize >= headroom / 8 * eighths + bytes;
}

/* Whether so much can go to journals. */
static inline bool spool_has_room(const char *spool, uint64_t bytes)
{
    return spool_keeps_headroom(spool, bytes, 8);
}

/* Whether so much can go to what matters less than the journals' totals. */
static inline bool spool_has_room_to_spare(const char *spool, uint64_t bytes)
{
    return spool_keeps_headroom(spool, bytes, 12);
}

#endif
