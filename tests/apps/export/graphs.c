/* Plays a GPU back end whose launches have several operations, as graphs do, on two streams where
 * they overlap. Usage: graphs LAUNCHES [kill]. Launch i has i % 4 operations. */
#include "gpu/host.h"

#include <jobprof.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#pragma weak jobprof_connect_gpu

int main(int argc, char **argv)
{
    const struct gpu_host *host =
        jobprof_connect_gpu ? jobprof_connect_gpu(GPU_HOST_VERSION) : NULL;
    if (!host || argc < 2)
        return 1;
    gpu_device device = host->device(&(struct gpu_device_facts){"cuda", 0, "mock", "mock"});
    gpu_name kernel = host->name(GPU_KERNEL, "_Z4axpyIdEvPT_");
    jobprof_begin("main");
    for (long i = 0, launches = strtol(argv[1], NULL, 10); i < launches; i++) {
        uint32_t call = host->call_begin("cudaGraphLaunch", false);
        gpu_origin origin = host->launch();
        host->call_end(call);
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        int64_t begin_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec + 10000;
        for (int k = 0; k < i % 4; k++)
            host->record(&(struct gpu_operation){origin, kernel, device, (uint64_t)k % 2,
                                                 begin_ns + k, begin_ns + k + 50, 0});
    }
    if (argc > 2)
        raise(SIGKILL);
    jobprof_end("main");
    return 0;
}
