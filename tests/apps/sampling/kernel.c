/* What a just-in-time compiler would make. -DKERNEL names it. */
#include "burn.h"

void KERNEL(void);
void KERNEL(void)
{
#pragma omp parallel num_threads(2)
    BURN(0.2); /* in the kernel */
    STAY();
}
