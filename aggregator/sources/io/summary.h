/* What reports say of a step's calls on files, beyond its tables. */
#ifndef SOURCES_IO_SUMMARY_H
#define SOURCES_IO_SUMMARY_H

#include "analysis/analysis.h"
#include "analysis/source.h"
#include "sources/io/tables.h"

/* In a region and in those inside it, on all ranks. */
struct region_io_sums {
    int64_t calls, bytes_read, bytes_written;
};

struct io_summary {
    bool is_measured, has_paths;
    bool matters; /* it took some of the ranks' time, or moved much */
    /* For people, by falling time: each file, but one row for a family of more than a few. */
    const struct file_row **shown;
    size_t shown_count;
    struct region_io_sums *regions;            /* for each row of the tree; NULL if none has any */
    const struct region_io_row **region_order; /* by falling time */
};

void *io_summarise(const struct profile *step);
void io_release(void *summary);

static inline const struct io_summary *io_summary(const struct analysis *a)
{
    return analysis_summary(a, &io_source);
}

/* Where its time went, as in "1,000 writes of about 8 B, in order; 1,000 syncs". Free it. */
char *io_describe(const struct io_figures *figures);

/* The least size in a bin of the histograms. */
static inline int64_t io_bin_from_bytes(size_t bin)
{
    return bin ? INT64_C(4) << 2 * bin : 0;
}

#endif
