/* Calls on files: their figures for each file, file system, region and rank. */
#ifndef SOURCES_IO_TABLES_H
#define SOURCES_IO_TABLES_H

#include "io/records.h"
#include "model/profile.h"

/* Reads, or writes. Times are whole nanoseconds, so that they add up the same in any order. */
struct transfer_figures {
    int64_t calls, bytes, time_ns;
    int64_t small_ns;           /* of `time_ns`: in calls of under IO_SMALL_BYTES */
    int64_t jumps;              /* calls that did not begin where the last one ended */
    double sizes[IO_SIZE_BINS]; /* calls, by io_size_bin */
};

/* All time is that of `read`, `write`, `sync_ns` and `metadata_ns`. None is negative. */
struct io_figures {
    struct transfer_figures read, write;
    int64_t opens, failed_lookups, other_calls;
    int64_t metadata_ns; /* of those three */
    int64_t failed_ns;   /* of `metadata_ns` */
    int64_t syncs, sync_ns;
    int64_t synced_writes, synced_write_ns; /* of `write`: under O_SYNC or O_DSYNC */
    int64_t mpi_ns;                         /* of all time: inside MPI_File_ calls */
    int64_t mapped_bytes;
};

void io_figures_add(struct io_figures *sum, const struct io_figures *more);
int64_t io_time_ns(const struct io_figures *figures);
int64_t io_calls(const struct io_figures *figures);

/* Calls of under IO_SMALL_BYTES. */
int64_t io_small_calls(const struct transfer_figures *transfers);

/* A file, or a pattern that stands for several. With no path it is a file system, or all of them.
 * A rank stores only the first group of fields. */
struct file_row {
    const char *path, *mount, *type;
    int64_t is_pattern;
    int64_t files; /* one that several ranks or processes folded counts for each */
    int64_t longest_ns;
    const char *region; /* the name of the innermost one around the longest call, or "" */
    struct io_figures io;

    int64_t ranks;      /* that used it */
    struct spread time; /* over all ranks that were measured */
    /* Of a pattern: the named file in it that cost one rank most, or "". */
    const char *costliest;
    int64_t costliest_ns;
    /* The ranks that used one and the same file of it, picked by a hash; 0 if it names none. */
    int64_t sharers;

    /* Not stored; see sums.c. */
    uint64_t key, sample_key;
    int scheme;
    int64_t rank_ns;
};

/* What one rank did on one file system, directly in one region or outside all. */
struct rank_io_row {
    int64_t rank, node;
    const char *mount, *type;
    struct io_figures io;
};

/* What all ranks did directly in one region, or outside all. */
struct region_io_row {
    int64_t node, ranks;
    struct spread time;
    struct io_figures io;
};

enum unseen_cause {
    UNSEEN_MMAP,
    UNSEEN_URING,
    UNSEEN_AIO,
    UNSEEN_RAW_CALLS,
};

extern const char *const unseen_labels[];

/* I/O that is in no other table. The bytes are the least that the kernel's counts show. */
struct unseen_row {
    int64_t cause, ranks, bytes_read, bytes_written;
};

/* The call that a rank was in when it was killed, or looked at. */
struct open_call_row {
    int64_t rank;
    const char *call, *path, *mount; /* `path` is "" if paths are not kept */
    double inside_s;
    int64_t is_in_mpi;
};

/* What a rank's trace calls some of its events. */
struct file_label_row {
    const char *name;
};

extern const struct schema rank_file_schema, file_schema, rank_io_schema, region_io_schema,
    unseen_schema, open_call_schema, file_label_schema;

bool files_are_sound(const struct profile *profile, const struct table *rows);
bool rank_io_is_sound(const struct profile *profile, const struct table *rows);
bool region_io_is_sound(const struct profile *profile, const struct table *rows);

/* Each sorts, and adds up the rows that are alike. */
void rank_io_fold(struct table *rows);
void region_io_fold(struct table *rows);
void unseen_fold(struct table *rows);

/* By falling time. Every table of file_row is in this order. */
int compare_file_times(const void *first, const void *second);

DECLARE_SOURCE(io);

enum io_table {
    FILES_TABLE, /* empty if paths are not kept */
    /* The same calls, with files that differ only in numbers in one row. It is empty if that makes
     * no difference; io_families chooses. */
    FILE_FAMILIES_TABLE,
    FILE_SYSTEMS_TABLE,
    IO_TOTAL_TABLE, /* one file_row, if there was any call */
    REGION_IO_TABLE,
    UNSEEN_TABLE,
    OPEN_CALLS_TABLE,
    RANK_IO_TABLE,
    FILE_LABELS_TABLE,
};

static inline struct table *io_table(const struct profile *profile, enum io_table table)
{
    return source_tables(profile, &io_source) + table;
}

/* A step's file_rows with out-1.dat, out-2.dat and so on as one. */
static inline struct table *io_families(const struct profile *step)
{
    return io_table(step,
                    io_table(step, FILE_FAMILIES_TABLE)->count ? FILE_FAMILIES_TABLE : FILES_TABLE);
}

/* All of a step's calls on files, or NULL if it made none. */
static inline const struct file_row *io_total(const struct profile *step)
{
    return io_table(step, IO_TOTAL_TABLE)->count ? io_table(step, IO_TOTAL_TABLE)->rows : NULL;
}

#endif
