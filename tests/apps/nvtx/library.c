/* A shared object with its own copy of NVTX, which it first calls from its constructor. */
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t domain;

__attribute__((constructor)) static void start(void)
{
    domain = nvtxDomainCreateA("app");
    nvtxRangePushA("constructor");
    nvtxRangePop();
}

/* Ends a range that the program pushed. */
int library_pop(void)
{
    return nvtxDomainRangePop(domain);
}
