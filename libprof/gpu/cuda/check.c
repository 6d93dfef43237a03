/* Compiles only with headers that the module can be built with. */
#include <cupti.h>

_Static_assert(CUDA_VERSION >= 12000, "CUDA 12 or later");

int main(void)
{
    return sizeof(CUpti_ActivityKernel9) == 0;
}
