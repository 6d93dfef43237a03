/* A step's file that several processes write. One creates it, with all but the rows of the shared
 * tables, and then each fills in those of its own ranks. */
#ifndef STORE_SHARES_H
#define STORE_SHARES_H

#include "model/profile.h"
#include "util/error.h"

#include <limits.h>

/* All that a process must know to write its share. It can be sent as bytes. */
struct shared_file {
    char path[PATH_MAX], group[NAME_MAX + 1];
    /* In the order of step_shared_tables. */
    uint64_t rows[MOST_SHARED_TABLES], text_widths[MOST_SHARED_TABLES], offsets[MOST_SHARED_TABLES];
};

/* Creates a file with a hidden name beside `path`, which messages name. The caller has set `rows`
 * and `text_widths`, and renames or removes `file->path` later. */
int shares_create(struct shared_file *file, const char *path, const struct profile *step,
                  struct error *error);

/* Sets up HDF5's access to a file for all processes together, as store/parallel.h does. */
typedef void parallel_access(int64_t properties);

struct share_writer;

/* With `parallel`, every process must open and close the file, and HDF5 writes the rows. Without,
 * each writes them straight to their places. A failure is reported by share_close. */
struct share_writer *share_open(const struct shared_file *file, parallel_access *parallel);

/* Makes `rows` the rows of that shared table from `place` on. */
void share_write(struct share_writer *writer, size_t table, size_t place, const struct table *rows);

/* Frees the writer. Returns 0, or the errno of the first failure. */
int share_close(struct share_writer *writer);

/* The width that a table's text needs in a file. */
size_t share_text_width(const struct table *rows);

#endif
