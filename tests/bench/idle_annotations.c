/* The cost of a region's begin and end, for a run with no profile. */
#include "measure.h"

#include <caliper/cali.h>
#include <jobprof.h>

static void by_name(int repeats)
{
    for (int i = 0; i < repeats; i++) {
        jobprof_begin("compute_forces");
        jobprof_end("compute_forces");
    }
}

static void by_scope(int repeats)
{
    for (int i = 0; i < repeats; i++) {
        JOBPROF_SCOPE("compute_forces");
    }
}

static void as_caliper(int repeats)
{
    for (int i = 0; i < repeats; i++) {
        CALI_MARK_BEGIN("compute_forces");
        CALI_MARK_END("compute_forces");
    }
}

int main(void)
{
    struct measurement measurements[] = {{"floor", floor_batch, 2000},
                                         {"name", by_name, 2000},
                                         {"scope", by_scope, 2000},
                                         {"caliper", as_caliper, 2000}};
    size_t count = sizeof measurements / sizeof *measurements;
    measure(measurements, count, 300);
    print_measurements(measurements, count);
    return 0;
}
