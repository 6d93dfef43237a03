/* The records of files in the process's own journal.
 *
 * There are three pools of them: for names, for patterns and for branches. When a pool is full, a
 * newcomer takes over the record of a cheap one that is not in use, whose figures move to the next
 * pool. So a file's counts are exact from its first call, and the costliest keep their names.
 * Looking up takes no lock. */
#ifndef IO_SHELVES_H
#define IO_SHELVES_H

#include "core/map.h"
#include "io/book.h"

#include <string.h>

/* For a new journal. */
void shelves_start_anew(void);

/* As process_lock, but it gives up on a holder that a signal has stopped. */
bool shelves_lock(void);

/* As book.h has them. */
struct volume *shelves_volume(uint64_t device);
struct volume *shelves_add_volume(struct book *book, const struct journal_io_system *system);
struct journal_io_file *shelves_find(uint64_t key);
struct journal_io_file *shelves_name(struct book *book, uint64_t key, const char *name,
                                     bool is_costly);
struct journal_io_file *shelves_pattern(struct book *book, struct volume *volume,
                                        char name[IO_PATH_BYTES]);

/* An open file keeps its record, unless a costly one needs it. */
void shelves_set_open(const struct journal_io_file *file, bool is_open);

/* For lack of room, it returns those of a region further out. */
struct journal_io_totals *shelves_totals(struct book *book, struct volume *volume, uint32_t region);

/* Returns the record that a trace has for that call on that file, or 0. */
uint32_t shelves_label(struct book *book, struct volume *volume, struct journal_io_file *file,
                       const char *call);

#endif
