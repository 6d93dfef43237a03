#include "export/file_metrics.h"

#include "model/rank_tables.h"
#include "sources/io/tables.h"

#include <string.h>

const struct file_metric_name file_metric_names[] = {
    [BYTES_READ] = {"sum#sum#io.bytes.read", "Bytes read"},
    [BYTES_WRITTEN] = {"sum#sum#io.bytes.written", "Bytes written"},
    [READ_MBIT_PER_S] = {"io.read.bandwidth", "Read Mbit/s"},
    [WRITE_MBIT_PER_S] = {"io.write.bandwidth", "Write Mbit/s"},
};

struct sums {
    struct file_metrics *metrics;
    size_t outside;
};

/* The rates hold nanoseconds until all rows are in. */
static void add_rows(const struct table *rows, void *context)
{
    const struct sums *sums = context;
    FOR_EACH_ROW (const struct rank_io_row, row, rows) {
        double *of = sums->metrics[row->node == NOT_KNOWN ? sums->outside : (size_t)row->node].of;
        of[BYTES_READ] += (double)row->io.read.bytes;
        of[BYTES_WRITTEN] += (double)row->io.write.bytes;
        of[READ_MBIT_PER_S] += (double)row->io.read.time_ns;
        of[WRITE_MBIT_PER_S] += (double)row->io.write.time_ns;
    }
}

static double mbit_per_s(double bytes, double ns)
{
    return ns > 0 ? bytes * 8e3 / ns : 0;
}

int file_metrics_of_rank(const struct profile *step, int64_t rank, struct file_metrics *metrics,
                         struct error *error)
{
    struct sums sums = {metrics, step->tree.count};
    memset(metrics, 0, (sums.outside + 1) * sizeof *metrics);
    int result = step_scan(step, io_table(step, RANK_IO_TABLE), rank, rank, add_rows, &sums, error);
    for (size_t i = 0; i <= sums.outside; i++) {
        double *of = metrics[i].of;
        of[READ_MBIT_PER_S] = mbit_per_s(of[BYTES_READ], of[READ_MBIT_PER_S]);
        of[WRITE_MBIT_PER_S] = mbit_per_s(of[BYTES_WRITTEN], of[WRITE_MBIT_PER_S]);
    }
    return result;
}
