/* What the process's descriptors are open on. One that was inherited, duplicated or opened past the
 * wrappers is asked about when it is first used. Everything here is safe in a signal handler, and
 * may change errno. */
#ifndef IO_DESCRIPTORS_H
#define IO_DESCRIPTORS_H

#include "io/book.h"

enum descriptor_kind {
    DESCRIPTOR_UNKNOWN,
    DESCRIPTOR_FILE,    /* or a folder */
    DESCRIPTOR_CHANNEL, /* on which a call may wait: a pipe, socket or terminal */
    DESCRIPTOR_OTHER,   /* a device, /proc, or a file that is not the program's */
};

struct descriptor {
    uint32_t state; /* the epoch and the kind */
    uint32_t key;   /* of the file's record, which may be given to another */
    /* The rest is of a file. */
    struct volume *volume;
    struct journal_io_file *file;
    struct journal_io_totals *totals; /* the latest */
    int64_t position, last_end;       /* -1 before the first read or write */
    int64_t check_due;                /* when to ask whether it is still that file */
    uint32_t inode;
    bool is_synced; /* O_SYNC or O_DSYNC */
    bool is_in_commons;
};

enum {
    FIRST_DESCRIPTORS_BITS = 4,
    DESCRIPTOR_CHUNKS = 32 - FIRST_DESCRIPTORS_BITS,
};

/* Chunk k has those from 2^(k+3) up to 2^(k+4), and the first also those below. */
extern struct descriptor *descriptor_chunks[DESCRIPTOR_CHUNKS]
    __attribute__((visibility("hidden")));

static inline unsigned descriptor_chunk_of(unsigned fd)
{
    return 31 - (unsigned)__builtin_clz(fd | 1 << (FIRST_DESCRIPTORS_BITS - 1)) -
           (FIRST_DESCRIPTORS_BITS - 1);
}

static inline unsigned descriptor_first_in(unsigned chunk)
{
    return chunk ? 1U << (chunk + FIRST_DESCRIPTORS_BITS - 1) : 0;
}

/* Returns NULL for one that there is no entry for so far. */
static inline struct descriptor *descriptor_peek(int fd)
{
    unsigned chunk = descriptor_chunk_of((unsigned)fd & INT32_MAX);
    struct descriptor *first = __atomic_load_n(&descriptor_chunks[chunk], __ATOMIC_ACQUIRE);
    return first && fd >= 0 ? first + ((unsigned)fd - descriptor_first_in(chunk)) : NULL;
}

static inline uint32_t descriptor_state(uint32_t epoch, enum descriptor_kind kind)
{
    return epoch << 2 | kind;
}

/* Accepts NULL. Only what is known of a file is void once the book has changed. */
static inline enum descriptor_kind descriptor_kind(const struct descriptor *d)
{
    uint32_t state = d ? __atomic_load_n(&d->state, __ATOMIC_ACQUIRE) : 0;
    if (__builtin_expect(state == descriptor_state(io_state.epoch, DESCRIPTOR_FILE), 1))
        return __builtin_expect(d->key == (uint32_t)d->file->key, 1) ? DESCRIPTOR_FILE
                                                                     : DESCRIPTOR_UNKNOWN;
    return (state & 3) == DESCRIPTOR_FILE ? DESCRIPTOR_UNKNOWN : state & 3;
}

/* Returns the entry of `fd`, after asking the kernel if need be. That is `spare` where none can be
 * kept. Its kind is unknown only if `fd` is not open. */
struct descriptor *descriptor_get(int fd, struct descriptor *spare);

/* Asks anew whether it is open on that file, and returns as descriptor_get does. A costly file that
 * has only a pattern gets a name. */
struct descriptor *descriptor_check(int fd, struct descriptor *d, struct descriptor *spare,
                                    bool is_costly);

/* For one that has just been opened. `file` may be NULL, and its entry is then made later. */
void descriptor_set_file(int fd, const struct descriptor *file, uint32_t epoch);
void descriptor_set_other(int fd);

/* For those that are being closed, or have been replaced. */
void descriptor_forget(int fd);
void descriptors_forget(unsigned first, unsigned last);

enum descriptor_kind descriptor_kind_of_inode(const struct inode *inode);

#endif
