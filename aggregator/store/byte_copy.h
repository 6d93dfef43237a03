/* Copying a large table from one file to another as plain bytes, which needs no HDF5. */
#ifndef STORE_BYTE_COPY_H
#define STORE_BYTE_COPY_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

enum {
    COPY_BLOCK_BYTES = 1 << 20
};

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

struct copy_target {
    const char *path;
    byte_copier *copier; /* or NULL */
    const void *context;
};

#endif
