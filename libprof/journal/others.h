/* The journals of other processes: their names, and writing in their headers.
 * Everything here is safe after vfork and in a signal handler, and may change errno. */
#ifndef JOURNAL_OTHERS_H
#define JOURNAL_OTHERS_H

#include "journal/writer.h"

/* Writes "<spool>/<prefix><number>.journal", with "-<variant>" after the number unless that is 0.
 */
void journal_path(char path[JOURNAL_PATH_MAX], const char *spool, const char *prefix,
                  uint64_t number, uint64_t variant);

void trace_path(char path[JOURNAL_PATH_MAX], const char *spool, int32_t pid, int64_t start_ns);

/* Tells containers apart, whose processes have the same pids. 0 if it cannot be told. */
uint32_t own_pid_namespace(void);

/* Maps the header of the journal at `path`, or returns NULL. A write to the file itself would be
 * SIGXFSZ under `ulimit -f 0`. */
struct journal_header *header_map(const char *path);
void header_unmap(struct journal_header *header);

/* Gives a header that ending, as of now, unless it has one. */
void header_note_ending(struct journal_header *header, enum journal_ending how, int status);

/* Maps the header of the journal of a child that has just ended, if it has one with no ending. */
struct journal_header *header_of_unended_child(const char *spool, int pid);

#endif
