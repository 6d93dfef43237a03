/* The cost of NVTX's calls beside that of jobprof.h's. Run it under `jobprof run`. */
#include "../../bench/measure.h"

#include <jobprof.h>
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t domain;
static nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                      .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                      .messageType = NVTX_MESSAGE_TYPE_REGISTERED};

static void begin_end(int repeats)
{
    for (int i = 0; i < repeats; i++) {
        jobprof_begin("compute_forces");
        jobprof_end("compute_forces");
    }
}

static void push_pop(int repeats)
{
    for (int i = 0; i < repeats; i++) {
        nvtxRangePushA("compute_forces");
        nvtxRangePop();
    }
}

static void in_domain(int repeats)
{
    for (int i = 0; i < repeats; i++) {
        nvtxDomainRangePushEx(domain, &event);
        nvtxDomainRangePop(domain);
    }
}

static void start_end(int repeats)
{
    for (int i = 0; i < repeats; i++)
        nvtxRangeEnd(nvtxRangeStartA("compute_forces"));
}

static void overlapping(int repeats)
{
    for (int i = 0; i < repeats; i += 2) {
        nvtxRangeId_t first = nvtxRangeStartA("first"), second = nvtxRangeStartA("second");
        nvtxRangeEnd(first);
        nvtxRangeEnd(second);
    }
}

static void mark(int repeats)
{
    for (int i = 0; i < repeats; i++)
        nvtxMarkA("checkpoint");
}

int main(void)
{
    struct measurement measurements[] = {
        {"floor", floor_batch, 2000},   {"begin_end", begin_end, 2000},
        {"push_pop", push_pop, 2000},   {"in_domain", in_domain, 2000},
        {"start_end", start_end, 2000}, {"overlapping", overlapping, 2000},
        {"mark", mark, 2000},
    };
    size_t count = sizeof measurements / sizeof *measurements;
    domain = nvtxDomainCreateA("solver");
    event.message.registered = nvtxDomainRegisterStringA(domain, "compute_forces");
    measure(measurements, count, 300);
    print_measurements(measurements, count);
    return 0;
}
