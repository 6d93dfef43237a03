/* What the formats of diff/print.h share. */
#include "diff/print.h"

#include "util/alloc.h"

#include <math.h>

const struct diff_table diff_tables[DIFF_TABLES] = {
    {"regions", "Regions", KIND_REGION, KIND_REGION},
    {"functions", "Functions", KIND_FUNCTION, KIND_FUNCTION},
    {"mpi", "MPI calls", KIND_MPI, KIND_MPI},
    {"gpu", "GPU work", KIND_KERNEL, KIND_MEMSET},
    {"gpu_calls", "GPU calls", KIND_GPU_CALL, KIND_GPU_WAIT},
    {"pmix", "PMIx calls", KIND_PMIX, KIND_PMIX},
};

size_t diff_select(const struct step_diff *step, const struct diff_table *table, size_t top,
                   double least_s, const struct row_change ***rows)
{
    const struct row_change **all = *rows = xcalloc(step->row_count, sizeof(struct row_change *));
    size_t count = 0, faster_to_come = 0, slower = 0, others = 0, kept = 0;
    for (const struct row_change *row = step->rows; row < END_OF(step->rows, step->row_count);
         row++) {
        if (row->kind < table->first || row->kind > table->last ||
            fmax(fabs(row->self.excess), fabs(row->max_self.excess)) < least_s)
            continue;
        all[count++] = row;
        faster_to_come += row->self.excess < 0;
    }
    for (size_t i = 0; i < count; i++) {
        double excess = all[i]->self.excess;
        size_t place = excess > 0 ? ++slower : excess < 0 ? faster_to_come-- : ++others;
        if (!top || place <= top)
            all[kept++] = all[i];
    }
    return kept;
}
