/* The journal's records of calls on files.
 *
 * Each call is booked twice: to the totals of its file system and region, which are exact and never
 * move, and to its file, whose record may later be folded into a pattern and used for another.
 * Equal records may occur more than once, and are to be added up. */
#ifndef IO_RECORDS_H
#define IO_RECORDS_H

#include "journal/layout.h"

enum {
    RECORD_IO_SYSTEM = 28,
    RECORD_IO_TOTALS = 29,
    RECORD_IO_FILE = 30,
    RECORD_IO_CALL = 31,
    RECORD_IO_PROCESS = 32,
    RECORD_IO_LABEL = 33,
    RECORD_IO_COMMONS = 34, /* of no use to the sealer; see io/commons.h */
};

enum {
    IO_SIZE_BINS = 12,
    IO_SMALL_BYTES = 4096,
    IO_PATH_BYTES = 240,
    IO_NAME_BYTES = 24,
};

/* Bin 0 is for under 16 bytes, bin k for 4^(k+1) up to 4^(k+2), and the last from 16 MiB on. */
static inline unsigned io_size_bin(uint64_t bytes)
{
    unsigned bin = (63 - (unsigned)__builtin_clzll(bytes | 4)) / 2 - 1;
    return bin < IO_SIZE_BINS ? bin : IO_SIZE_BINS - 1;
}

/* Reads or writes, by the bytes that they moved. A failed call moved none. */
struct io_transfers {
    uint64_t bytes, ticks;
    uint64_t small_ticks;         /* of `ticks`: in calls of under IO_SMALL_BYTES */
    uint64_t jumps;               /* calls that did not begin where the last one ended */
    uint64_t sizes[IO_SIZE_BINS]; /* their sum is the number of calls */
};

/* Only words that add up. All time is that of `read`, `write`, `sync_ticks` and `other_ticks`. */
struct io_tally {
    struct io_transfers read, write;
    uint64_t opens;          /* that succeeded */
    uint64_t failed_lookups; /* calls of any kind on a name that is not there */
    uint64_t others;         /* close, seek, stat, unlink, rename, listing a folder and so on */
    uint64_t other_ticks;    /* of these three */
    uint64_t failed_ticks;   /* of `other_ticks` */
    uint64_t syncs, sync_ticks;
    uint64_t synced_writes, synced_write_ticks; /* of `write`: under O_SYNC or O_DSYNC */
    uint64_t mpi_ticks;    /* of all time: inside MPI calls, whose nodes have it too */
    uint64_t mapped_bytes; /* given to mmap; what was then read or written is not seen */
};

static inline uint64_t io_tally_ticks(const struct io_tally *tally)
{
    return tally->read.ticks + tally->write.ticks + tally->sync_ticks + tally->other_ticks;
}

/* Storage, as the process's mountinfo has it; "" where that could not be read. /proc, /sys,
 * devices, pipes and sockets get no record of any kind. */
struct journal_io_system {
    struct journal_record record;
    uint64_t device;
    char type[32];
    char mount[IO_PATH_BYTES - 32];
};

/* Of all threads. A rank's first process also has those of the rank's short children. */
struct journal_io_totals {
    struct journal_record record;
    uint32_t system;
    uint32_t region; /* the innermost NODE_REGION, or 0 */
    struct io_tally tally;
};

enum io_naming {
    IO_NAMED,   /* one file or folder, or a name that was not found */
    IO_PATTERN, /* such as /run/out-*.dat */
    IO_BRANCH,  /* all else below a folder: its path, a slash and two stars */
    IO_REST,    /* all else on the file system, written likewise */
};

/* Pass over one whose `system` is 0: its first call has not returned, or it was no file. */
struct journal_io_file {
    struct journal_record record;
    uint32_t system; /* this and the next may lie further on */
    uint32_t region; /* of its longest call, or 0 */
    uint64_t longest_ticks;
    uint64_t names; /* folded into a pattern; one that came back counts again */
    uint64_t key;   /* the writer's own */
    struct io_tally tally;
    uint32_t naming;
    uint32_t slot, inode;     /* hints of the writer's own */
    char path[IO_PATH_BYTES]; /* absolute; a longer one has "..." in its middle */
};

/* The call that a thread is in. Its time is in no tally yet. */
struct journal_io_call {
    struct journal_record record;
    int32_t tid;
    uint32_t file;     /* may lie further on, or be 0 */
    int64_t began;     /* in recorded ticks; 0 outside a call, and then the rest is stale */
    uint32_t region;   /* likewise */
    uint8_t is_in_mpi; /* see `mpi_ticks` */
    uint8_t
        is_a_childs; /* `tid` is a short child, which may have gone, with no call on a file since */
    char name[IO_NAME_BYTES];
};

enum io_blind_spot {
    IO_USED_URING = 1 << 0,
    IO_USED_AIO = 1 << 1,
    IO_STDIO_UNSEEN = 1 << 2, /* libc's tables were not as expected, or could not be changed */
    IO_HAD_CHILDREN = 1 << 3, /* that it waited for, whose bytes are in `resources` too */
};

/* What tells of I/O that was not seen. */
struct journal_io_process {
    struct journal_record record;
    uint64_t blind_spots;
    /* Bytes in the header's `resources` that are rightly in no tally: those of pipes, sockets,
     * devices, /proc, MPI's own files and jobprof's. */
    uint64_t other_read, other_written;
    /* The kernel's counts for this process alone, at its end or at some late call: bytes from and
     * to storage, as read_bytes and write_bytes of /proc/PID/io, and major faults. */
    uint64_t storage_read, storage_written, major_faults;
};

/* What a thread's trace has as the record of a file call. Its times are recorded ticks. */
struct journal_io_label {
    struct journal_record record;
    uint32_t file; /* which then keeps its name */
    char name[IO_NAME_BYTES];
};

_Static_assert(sizeof(struct journal_io_file) <= 640, "a rank has some hundreds");

#endif
