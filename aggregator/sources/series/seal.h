/* The files that a spool's watcher keeps: one for the tree of processes below each rank's first.
 * Each has two copies and says which is whole, so it is readable even if the watcher is killed. */
#ifndef SOURCES_SERIES_SEAL_H
#define SOURCES_SERIES_SEAL_H

#include "seal/journal/running.h"
#include "sources/series/tables.h"

enum {
    RECENT_PULSES = 6
};

struct series {
    int64_t start_ns; /* monotonic; the bins' times count from it */
    double least_bin_s;
    int64_t bin_count;
    struct series_row bins[MOST_SERIES_BINS];
    struct pulse pulses[RECENT_PULSES]; /* the newest first */
};

/* Adds an interval that begins where the last one ended. Bins double in width as they run out. */
void series_add(struct series *series, const struct series_row *interval);

struct series_file;

/* Returns NULL if there is no room. */
struct series_file *series_file_create(const char *spool, int64_t pid);
void series_file_write(struct series_file *file, const struct series *series);

/* Accepts NULL. The file stays. */
void series_file_close(struct series_file *file);

/* Returns false if there is none, or it is damaged. */
bool series_file_read(const char *spool, int64_t pid, struct series *series);

#endif
