/* The commons: records in the journal of a rank's first process, which its short children fill in.
 *
 * A journal of its own would cost `cat` a third more time. In the commons it takes no lock, so a
 * kill holds nobody up, and it leaves once it has lived or worked past a small budget. Records are
 * never reused, so most are kept for files that are read or written, and not just looked up. */
#ifndef IO_COMMONS_H
#define IO_COMMONS_H

#include "io/book.h"

/* Sets them aside in the process's new journal, if that has room to spare. The process is locked.
 */
void commons_create(void);

/* Maps those of the process's rank, or returns false. The process is locked. */
bool commons_open(struct book *book);

/* Gives the child of a fork a budget of its own. */
void commons_start_anew(void);

/* Counts a call that ended at `now`. */
void commons_count_call(int64_t now, int64_t ticks);
bool commons_budget_is_spent(void);

/* Returns a record for the calling thread until commons_give_back, or NULL. */
struct journal_io_call *commons_borrow_call(void);
void commons_give_back(struct journal_io_call *call);

/* The rank goes on, so a child that was killed in a call is not where it is stuck. */
void commons_drop_calls_of_the_dead(void);

/* As book.h has them. */
struct volume *commons_volume(uint64_t device);
struct volume *commons_add_volume(struct book *book, const struct journal_io_system *system);
bool commons_holds(const struct volume *volume);
struct journal_io_file *commons_find(uint64_t key);
struct journal_io_file *commons_name(uint64_t key, const char *name, enum claim claim);
struct journal_io_file *commons_pattern(struct book *book, struct volume *volume,
                                        char name[IO_PATH_BYTES], enum claim claim);

#endif
