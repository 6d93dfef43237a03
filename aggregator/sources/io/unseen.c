#include "sources/io/unseen.h"

#include "model/warnings.h"
#include "sources/io/tables.h"

#include <math.h>

/* Less than this, or than this share of what was seen, is not worth a word. */
#define LEAST_UNSEEN_BYTES (32.0 * (1 << 20))
#define LEAST_UNSEEN_SHARE 0.1

/* Storage moves more than is asked for: what it reads ahead, and whole pages at each sync. */
#define READ_AHEAD_BYTES (512.0 * 1024)
#define WRITTEN_PAGES_BYTES (64.0 * 1024)

enum {
    GAP_OF_STDIO = UNSEEN_RAW_CALLS + 1
};

/* clang-format off */
const struct gap io_gaps[] = {
    [UNSEEN_MMAP] = {"io_mmap", FEATURE_IO,
        "much was read or written through mmap; the tables of files lack those bytes, and their "
        "time is not in file I/O"},
    [UNSEEN_URING] = {"io_uring", FEATURE_IO,
        "much was read or written through io_uring; the tables of files lack those bytes, and "
        "their time is not in file I/O"},
    [UNSEEN_AIO] = {"io_aio", FEATURE_IO,
        "much was read or written by asynchronous I/O; the tables of files lack those bytes, and "
        "their time is not in file I/O"},
    [UNSEEN_RAW_CALLS] = {"io_raw_calls", FEATURE_IO,
        "much was read or written by raw system calls or POSIX aio; the tables of files lack those "
        "bytes, and their time is not in file I/O"},
    [GAP_OF_STDIO] = {"io_stdio", FEATURE_IO,
        "this libc's stdio could not be observed, so the tables of files lack what fread, fwrite, "
        "fprintf and the like moved"},
    {0},
};
/* clang-format on */

static void add_to(int64_t *sum, uint64_t more)
{
    *sum = add_counts(*sum, count_of(more));
}

static void raise_count(int64_t *most, int64_t count)
{
    *most = count > *most ? count : *most;
}

void kernel_counts_add(struct kernel_counts *counts, const struct sealed_process *p)
{
    const struct journal_header *header = p->journal->header;
    counts->is_partial |= header->pause != 0 || header->end.how == ENDING_EXCERPT;
    const struct journal_io_process *process;
    for (uint32_t at = 0; (process = journal_next(p->journal, &at, RECORD_IO_PROCESS));) {
        counts->blind_spots |= process->blind_spots;
        add_to(&counts->other_read, process->other_read);
        add_to(&counts->other_written, process->other_written);
        if (header->end.how == ENDING_EXEC) /* the next program's counts include these */
            continue;
        add_to(&counts->storage_read, process->storage_read);
        add_to(&counts->storage_written, process->storage_written);
        add_to(&counts->major_faults, process->major_faults);
        if (!(process->blind_spots & IO_HAD_CHILDREN) &&
            (header->end.how == ENDING_EXIT || header->end.how == ENDING_QUICK_EXIT)) {
            raise_count(&counts->called_read, header->resources.read_bytes);
            raise_count(&counts->called_written, header->resources.written_bytes);
        }
    }
}

static int64_t whole_bytes(double bytes)
{
    return (int64_t)fmin(fmax(bytes, 0), 0x1p62);
}

/* Returns whether it was much. */
static bool add_if_much(struct sealed_rank *rank, enum unseen_cause cause,
                        const struct io_figures *seen, double read, double written)
{
    double least = fmax(LEAST_UNSEEN_BYTES, LEAST_UNSEEN_SHARE * ((double)seen->read.bytes +
                                                                  (double)seen->write.bytes));
    if (read < least && written < least)
        return false;
    read = read < least ? 0 : read; /* then it may well be the program's libraries */
    written = written < least ? 0 : written;
    table_append(io_table(rank->profile, UNSEEN_TABLE),
                 &(struct unseen_row){cause, 1, whole_bytes(read), whole_bytes(written)});
    profile_warn(rank->profile, rank->row.rank, &io_gaps[cause], NULL, 1);
    return true;
}

/* What the kernel's cache serves from a queue is in no count, so even nothing gets a row. */
static void add_queued(struct sealed_rank *rank, enum unseen_cause cause,
                       const struct io_figures *seen, double read, double written)
{
    if (!add_if_much(rank, cause, seen, read, written))
        table_append(io_table(rank->profile, UNSEEN_TABLE), &(struct unseen_row){cause, 1});
}

/* What storage moved beyond the most that `calls`, in so many separate stretches, can explain. */
static double unexplained(int64_t storage, const struct transfer_figures *calls, double stretches,
                          double more_in_each)
{
    return (double)storage - (double)calls->bytes -
           more_in_each * fmin(stretches + (double)calls->jumps, (double)calls->calls);
}

/* Only what also reached storage: stdio on a pipe, such as the standard output, may be unseen too.
 */
static double in_raw_calls(double of_storage, int64_t called, int64_t other,
                           const struct transfer_figures *calls)
{
    return fmax(fmin(of_storage, (double)called - (double)other - (double)calls->bytes), 0);
}

void unseen_add(struct sealed_rank *rank, const struct kernel_counts *counts)
{
    bool lacks_stdio = counts->blind_spots & IO_STDIO_UNSEEN;
    profile_warn(rank->profile, rank->row.rank, &io_gaps[GAP_OF_STDIO], NULL, lacks_stdio);
    if (counts->is_partial || lacks_stdio)
        return;
    struct io_figures seen = {0};
    FOR_EACH_ROW (const struct rank_io_row, place, io_table(rank->profile, RANK_IO_TABLE))
        io_figures_add(&seen, &place->io);
    double read =
        unexplained(counts->storage_read, &seen.read, (double)seen.opens, READ_AHEAD_BYTES);
    double written = unexplained(
        counts->storage_written, &seen.write,
        (double)seen.opens + (double)seen.syncs + (double)seen.synced_writes, WRITTEN_PAGES_BYTES);
    double queued_read = read - READ_AHEAD_BYTES * (double)counts->major_faults;
    if (counts->blind_spots & IO_USED_AIO) {
        add_queued(rank, UNSEEN_AIO, &seen, queued_read, written);
        return;
    }
    double raw_read = in_raw_calls(read, counts->called_read, counts->other_read, &seen.read);
    double raw_written =
        in_raw_calls(written, counts->called_written, counts->other_written, &seen.write);
    add_if_much(rank, UNSEEN_RAW_CALLS, &seen, raw_read, raw_written);
    read -= raw_read;
    written -= raw_written;
    /* The rest is put down only to a way that the rank is known to have used, as the loader reads
     * libraries from storage too. */
    double mapped = (double)seen.mapped_bytes;
    if (counts->blind_spots & IO_USED_URING)
        add_queued(rank, UNSEEN_URING, &seen, queued_read - raw_read, written);
    else
        add_if_much(rank, UNSEEN_MMAP, &seen, counts->major_faults ? fmin(read, mapped) : 0,
                    fmin(written, mapped));
}
