/* Tells of the I/O that no wrapper saw, by comparing a rank's calls with the kernel's counts. */
#ifndef SOURCES_IO_UNSEEN_H
#define SOURCES_IO_UNSEEN_H

#include "seal/journal/tables.h"

/* Over a rank's processes. Start it with zeros. */
struct kernel_counts {
    uint64_t blind_spots;
    int64_t storage_read, storage_written, major_faults;
    int64_t other_read, other_written; /* that are rightly in no table */
    /* The most that any one process gave to system calls, of those that started no other. */
    int64_t called_read, called_written;
    bool is_partial; /* recording was off for some of the time */
};

void kernel_counts_add(struct kernel_counts *counts, const struct sealed_process *process);

/* After the last process: adds the rank's unseen_row and warnings, if it has any. */
void unseen_add(struct sealed_rank *rank, const struct kernel_counts *counts);

#endif
