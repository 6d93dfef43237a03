/* The journal's writer: creates the file, maps it, and hands out records.
 * It keeps no descriptor open. Callers serialise their calls and save errno. */
#ifndef JOURNAL_WRITER_H
#define JOURNAL_WRITER_H

#include "journal/environment.h"
#include "journal/mapping.h"
#include "journal/room.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    JOURNAL_PATH_MAX = SPOOL_PATH_MAX + 64
};

struct journal {
    struct journal_header *header; /* NULL until created */
    struct mapping mapping;
    const char *spool;
    bool cannot_grow;
};

/* Makes a file's bytes from `from` up to `size` safe to touch through a mapping, or returns -1.
 * A page that the file system cannot back is SIGBUS, and growing past RLIMIT_FSIZE is SIGXFSZ. */
int spool_file_reserve(int fd, uint64_t from, uint64_t size);

/* Creates the journal of process `pid` in `spool`, setting aside that of an earlier program with
 * that pid. Readers ignore it until journal_open_to_readers. On failure it leaves the spool as it
 * was, and the cause in `mapping.refusal`. */
bool journal_create(struct journal *journal, const char *spool, int pid, uint32_t limit);
void journal_open_to_readers(struct journal *journal);

/* Returns a zeroed, unfinished record of at least `size` bytes, or NULL when the journal or its
 * file system is full. */
void *journal_append(struct journal *journal, size_t size);

/* Shows a filled record to readers. */
static inline void journal_publish(struct journal_record *record, unsigned type)
{
    __atomic_store_n(&record->type, type, __ATOMIC_RELEASE);
}

/* For the child of a fork: pointers into the journal stay usable, but no longer reach the file. */
void journal_disown(struct journal *journal);

#endif
