/* Prints whether an empty PMIx fence, as in MPI_Init, held rank 0 back for a late rank 1. */
#include <pmix.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    pmix_proc_t self;
    if (PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS)
        return 1;
    if (self.rank == 1) {
        usleep(300000);
        fclose(fopen("arrived", "w"));
    }
    if (PMIx_Fence(NULL, 0, NULL, 0) != PMIX_SUCCESS)
        return 1;
    if (self.rank == 0)
        puts(access("arrived", F_OK) == 0 ? "held" : "passed");
    return PMIx_Finalize(NULL, 0);
}
