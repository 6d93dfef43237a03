/* Where calls on files are booked: in the process's own journal (shelves.h), or for a short child
 * in that of its rank's first process (commons.h). Everything here is safe in a signal handler, and
 * may change errno. */
#ifndef IO_BOOK_H
#define IO_BOOK_H

#include "core/process.h"
#include "io/mounts.h"
#include "io/records.h"

/* A file system's records, which lie together. */
struct volume {
    _Alignas(JOURNAL_ALIGN) struct journal_io_system system;
    _Alignas(JOURNAL_ALIGN) struct journal_io_totals totals; /* outside all regions */
    _Alignas(JOURNAL_ALIGN) struct journal_io_file rest;
};

struct book {
    char *journal; /* where offsets count from */
    struct journal_io_process *process;
    bool is_commons;
};

struct io_state {
    struct book *book; /* NULL until the process first needs one */
    uint32_t epoch;    /* rises when the book changes; what was looked up before is then void */
    bool is_shared;    /* another thread or process may be adding to the same figures */
};

extern struct io_state io_state __attribute__((visibility("hidden")));

/* Returns NULL if nothing can be booked. */
struct book *book_open(void);

/* Each thread calls it once, before it first books a call. */
void book_count_thread(void);

/* Has a short child go on in a journal of its own, if it can have one. */
void book_leave_commons(void);

/* For the source's hooks. */
void book_start(void);
void book_journal_created(struct journal_header *header);
void book_forked(void);

/* Returns the records of the file system that `name` lies on; `fd` and `path` are as inode_read
 * took them. Returns NULL for one that is no storage, and for lack of room. */
struct volume *book_volume(struct book *book, const struct inode *inode, int fd, const char *path,
                           const char *name);

/* Those that a file's record refers to, or NULL. */
struct volume *book_volume_of(struct book *book, const struct journal_io_file *file);

/* Returns the named file with that key, or NULL. */
struct journal_io_file *book_find(struct book *book, uint64_t key);

/* How strong a file's claim to a record is. */
enum claim {
    CLAIM_LOOKED_UP,
    CLAIM_READ,
    CLAIM_WRITTEN,
    CLAIM_COSTLY, /* it can push out any other */
};

/* Gives a file a record, or returns NULL. */
struct journal_io_file *book_name(struct book *book, uint64_t key, const char *name,
                                  enum claim claim);

/* Returns the record for a file that has none of its own. It spoils `name`. */
struct journal_io_file *book_pattern(struct book *book, struct volume *volume,
                                     char name[IO_PATH_BYTES], enum claim claim);

static inline uint32_t book_offset(const struct book *book, const void *record)
{
    return (uint32_t)((const char *)record - book->journal);
}

/* One instruction, so that a signal handler's calls add up too. */
static inline void book_add(bool is_shared, uint64_t *figure, uint64_t more)
{
#ifdef __x86_64__
    if (__builtin_expect(!is_shared, 1)) {
        __asm__("addq %1, %0" : "+m"(*figure) : "er"(more));
        return;
    }
#endif
    (void)is_shared;
    __atomic_fetch_add(figure, more, __ATOMIC_RELAXED);
}

/* Counts bytes that the kernel counts too, and that are of no file. */
void book_other_bytes(bool were_written, uint64_t bytes);

void book_blind_spot(enum io_blind_spot spot);

/* Brings the kernel's own counts up to date. */
void book_kernel_counts(void);

/* Fills in and publishes zeroed records. */
void volume_publish(const struct book *book, struct volume *volume,
                    const struct journal_io_system *system);

#endif
