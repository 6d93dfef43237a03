/* Makes a trace to export. Usage: export_events regions|kernels EVENTS. The kernels are made up,
 * and recorded as a GPU back end would. */
#include "gpu/host.h"
#include "gpu/records.h"

#include <jobprof.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#pragma weak jobprof_connect_gpu

static void visit_regions(long events)
{
    jobprof_handle outer = jobprof_handle_for("timestep"), inner = jobprof_handle_for("exchange");
    for (long i = 0; i < events / 2; i++) {
        jobprof_begin_handle(outer);
        jobprof_begin_handle(inner);
        jobprof_end_handle(inner);
        jobprof_end_handle(outer);
    }
}

static void launch_kernels(const struct gpu_host *host, long events)
{
    gpu_device device = host->device(&(struct gpu_device_facts){"cuda", 0, "mock", "mock"});
    gpu_name kernel = host->name(GPU_KERNEL, "_Z4axpyIdEvPT_");
    for (long i = 0; i < events / 2; i++) {
        uint32_t call = host->call_begin("cudaLaunchKernel", false);
        gpu_origin origin = host->launch();
        host->call_end(call);
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        int64_t begin_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
        host->record(&(struct gpu_operation){origin, kernel, device, (uint64_t)i % 4, begin_ns,
                                             begin_ns + 100, 0});
    }
}

int main(int argc, char **argv)
{
    const struct gpu_host *host =
        jobprof_connect_gpu ? jobprof_connect_gpu(GPU_HOST_VERSION) : NULL;
    if (!host || argc != 3)
        return 1;
    if (strcmp(argv[1], "kernels") == 0)
        launch_kernels(host, strtol(argv[2], NULL, 10));
    else
        visit_regions(strtol(argv[2], NULL, 10));
    return 0;
}
