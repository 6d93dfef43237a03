/* Time in loading Python's modules and libraries. */
#ifndef SOURCES_IMPORTS_TABLES_H
#define SOURCES_IMPORTS_TABLES_H

#include "imports/records.h"
#include "model/profile.h"

/* What one package took of one import statement, or one library. The figures are sums over ranks,
 * and leave out MPI calls, such as the MPI_Init in `from mpi4py import MPI`. None is negative. */
struct import_row {
    int64_t kind; /* enum import_kind */
    const char *statement, *file;
    int64_t line; /* or NOT_KNOWN */
    const char *package;
    int64_t ranks, loads;
    int64_t time_ns, cpu_ns, file_ns; /* the last two overlap */
    int64_t uncached, uncached_bytes;
};

extern const char *const import_labels[];

/* Adds the figures, but not `ranks`. */
void import_row_add(struct import_row *sum, const struct import_row *more);

/* Orders by statement and line alone. */
int imports_compare_statements(const void *first, const void *second);
int imports_compare_costliest_first(const void *first, const void *second);

/* Sorts by statement, and adds up the rows that are alike. */
void imports_fold(struct table *rows);

DECLARE_SOURCE(imports);

static inline struct table *imports_table(const struct profile *profile)
{
    return source_tables(profile, &imports_source);
}

#endif
