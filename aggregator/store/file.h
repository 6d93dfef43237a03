/* jobprof's HDF5 files: a kind, a version, and a group for each rank, batch of ranks or step. */
#ifndef STORE_FILE_H
#define STORE_FILE_H

#include "model/profile.h"
#include "util/files.h"

#include <limits.h>

enum {
    /* Raise it with any new label of a column. A release takes a label that it does not know for
     * damage, and replaces a damaged file, but leaves a newer one alone. */
    FORMAT_VERSION = 6,
    OLDEST_FORMAT_VERSION = 5, /* the first that was released */
    COPY_BLOCK_BYTES = 1 << 20,
};

enum file_kind {
    FILE_RANK,
    FILE_NODE,
    FILE_STEP,
    FILE_JOB,
};

/* A file being written. It has a hidden name until it is whole. */
struct store_writer;

struct store_writer *store_create(const char *path, enum file_kind kind);

/* The rows of a large table, as bytes that go from a step's file into the one being written. There
 * are at least COPY_BLOCK_BYTES. It can be sent as bytes. */
struct byte_copy {
    char from[PATH_MAX], to[PATH_MAX]; /* `from` may name another file by now, or none */
    struct stat from_file;
    int from_fd;
    uint64_t from_offset, to_offset, size;
};

/* If it returns false, the writer copies those rows itself, and so finds what is wrong. */
typedef bool byte_copier(const struct byte_copy *copy, const void *context);
void store_copy_with(struct store_writer *writer, byte_copier *copier, const void *context);

/* A failure here, or in store_create, is reported by store_commit. */
void store_add(struct store_writer *writer, const struct profile *profile);

/* Renames the file into place and frees the writer. On failure, what was at the path stays. */
int store_commit(struct store_writer *writer, struct error *error);

/* Likewise, but with `displaced` it overwrites nothing: what is at the path, or gets there
 * meanwhile, becomes a displaced file of store/folder.h, and its new path is added. `written`
 * gets the new file's status. */
int store_commit_displacing(struct store_writer *writer, struct names *displaced,
                            struct stat *written, struct error *error);

/* Frees the writer, and leaves no file. */
void store_abandon(struct store_writer *writer);

enum store_status {
    STORE_OK,
    STORE_MISSING,
    STORE_DAMAGED, /* or no HDF5 file at all: safe to replace with one that is rebuilt */
    STORE_REFUSED, /* somebody else's, unreadable or of an unreleased format: to be left alone */
    STORE_NEWER,   /* of a later format: also to be left alone */
};

static inline bool store_refuses(enum store_status status)
{
    return status == STORE_REFUSED || status == STORE_NEWER;
}

/* Reads every group of a file that holds profiles of that level. It gives all or none; free each
 * profile, and the array. A step may lack its digest, and a large one keeps the file open. */
enum store_status store_read(const char *path, enum profile_level level, struct profile **profiles,
                             size_t *count, struct error *error);

/* After a job's first few steps, only a tiny one has its ranks' rows in memory. */
enum {
    FEW_STEPS = 32,
    TINY_STEP_BYTES = 32 << 10,
};

/* As store_read, for a caller that holds `steps_before` steps already. */
enum store_status store_read_steps(const char *path, size_t steps_before, struct job *job,
                                   struct error *error);

/* Says that the file in which a step has left rows is at `path`. With `is_temporary`, that is
 * removed once the step needs it no more. */
void store_name_file(struct profile *profile, const char *path, bool is_temporary);

/* Closes the file in which a step has left rows, if any. It is opened again as `path` when they are
 * read, and that fails if it has been replaced or removed. */
void store_let_go(struct profile *profile, const char *path);

/* Reads only the `launch` and the digest of each step. One that has no digest is read whole. */
enum store_status store_read_digests(const char *path, struct job *job, struct error *error);

#endif
