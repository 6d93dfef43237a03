/* The time of an OpenMP parallel region that does next to nothing. */
#include "measure.h"

static void parallel(int repeats)
{
    for (int i = 0; i < repeats; i++) {
#pragma omp parallel
        __asm__ volatile("");
    }
}

int main(void)
{
    struct measurement measurements[] = {{"floor", floor_batch, 2000}, {"parallel", parallel, 500}};
    measure(measurements, 2, 200);
    print_measurements(measurements, 2);
    return 0;
}
