/* Another Kokkos tool. It leaves the fences on. */
#include <stdint.h>
#include <stdio.h>

void kokkosp_begin_parallel_scan(const char *name, uint32_t device, uint64_t *id)
{
    *id = device;
    printf("the other tool saw %s\n", name);
}
