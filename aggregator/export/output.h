/* Where an export goes: a file that appears whole or not at all, or a pipe or a device. */
#ifndef EXPORT_OUTPUT_H
#define EXPORT_OUTPUT_H

#include "util/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    OUTPUT_BUFFER_BYTES = 1 << 18,
};

struct output {
    const char *name;        /* for messages */
    char *path, *temporary;  /* NULL unless it is a regular file */
    int fd, cause;           /* the errno of the first failure; later writes are ignored */
    char *buffer, *at, *end; /* `at` is the next free byte */
    int64_t flushed;
};

/* Opens `path`, where "-" is the standard output. Binary data is refused a terminal. On success,
 * end with output_commit or output_abandon. One output can be open at a time. */
int output_open(struct output *output, const char *path, bool is_binary, struct error *error);

void output_flush(struct output *output);

/* Returns room for `size` bytes, at most OUTPUT_BUFFER_BYTES. Set `output->at` to their end. */
static inline char *output_room(struct output *output, size_t size)
{
    if ((size_t)(output->end - output->at) < size)
        output_flush(output);
    return output->at;
}

void output_bytes(struct output *output, const void *bytes, size_t size);

static inline void output_text(struct output *output, const char *text)
{
    output_bytes(output, text, strlen(text));
}

static inline int64_t output_size(const struct output *output)
{
    return output->flushed + (output->at - output->buffer);
}

/* Fails, and leaves what was at the path, if any write has failed. */
int output_commit(struct output *output, struct error *error);

void output_abandon(struct output *output);

#endif
