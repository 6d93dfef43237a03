/* jobprof's HDF5 files: a kind, a version, and a group for each rank, batch of ranks or step. */
#ifndef STORE_FILE_H
#define STORE_FILE_H

#include "model/profile.h"
#include "store/byte_copy.h"
#include "store/status.h"
#include "util/files.h"

enum {
    /* Raise it with any new label of a column. A release takes a label that it does not know for
     * damage, and replaces a damaged file, but leaves a newer one alone. */
    FORMAT_VERSION = 6,
    OLDEST_FORMAT_VERSION = 5, /* the first that was released */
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

/* Reads every group of a file that holds profiles of that level. It gives all or none; free each
 * profile, and the array. A step may lack its digest, and a large one keeps the file open. */
enum store_status store_read(const char *path, enum profile_level level, struct profile **profiles,
                             size_t *count, struct error *error);

/* As store_read for a rank or node file. With `tables`, which ends with NULL, it reads only those
 * beside `launch` and `ranks`; they must include any that they point into. */
enum store_status store_read_ranks(const char *path, const char *const *tables, struct job *ranks,
                                   struct error *error);

/* After a job's first few steps, only a tiny one has its ranks' rows in memory. */
enum {
    FEW_STEPS = 32,
    TINY_STEP_BYTES = 32 << 10,
};

/* As store_read, for a caller that holds `steps_before` steps already. */
enum store_status store_read_steps(const char *path, size_t steps_before, struct job *job,
                                   struct error *error);

/* Reads only the `launch` and the digest of each step. One that has no digest is read whole. */
enum store_status store_read_digests(const char *path, struct job *job, struct error *error);

#endif
