/* A journal that is being written, mapped to be read. It takes no lock, and writes nothing. */
#ifndef SEAL_JOURNAL_RUNNING_H
#define SEAL_JOURNAL_RUNNING_H

#include "seal/journal/reader.h"

/* A process's running totals at one moment, from which `jobprof top` takes what is recent. */
struct pulse {
    int64_t pid, monotonic_ns;
    double mpi_s, gpu_wait_s;
    double cpu_s; /* of the whole tree */
};

struct journal_view {
    const struct journal_header *header; /* NULL if it is not open */
    uint32_t size, scanned;
    uint32_t *threads; /* the offsets of those records, up to `scanned` */
    size_t thread_count;
};

/* Returns false if the file is no journal, or not yet one. Closing is safe either way. */
bool journal_view_open(struct journal_view *view, const char *spool, const char *name);
void journal_view_close(struct journal_view *view);

/* Whether it has outgrown the view, which is then to be opened again. */
bool journal_view_is_outgrown(const struct journal_view *view);

/* Fills in all but `cpu_s`. Of several threads, the one with most counts. */
void journal_view_pulse(struct journal_view *view, struct pulse *pulse);

/* As journal_read, for a process that may be running. Every figure is one that it really had, and a
 * thread's envelope is that of the call that it is in, or none. */
bool journal_read_live(const char *spool, const char *name, struct journal_copy *journal);

#endif
