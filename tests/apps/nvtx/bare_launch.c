/* Plays a GPU back end that sees a launch but no call around it, as AMD's does under OpenMP. */
#include "gpu/host.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

static void *end(void *id)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

int main(void)
{
    const struct gpu_host *(*connect)(int);
    *(void **)&connect = dlsym(RTLD_DEFAULT, "jobprof_connect_gpu");
    const struct gpu_host *host = connect(GPU_HOST_VERSION);
    nvtxRangeId_t id = nvtxRangeStartA("ended");
    nvtxRangePushA("pushed");
    pthread_t thread;
    pthread_create(&thread, NULL, end, &id);
    pthread_join(thread, NULL);
    host->record(&(struct gpu_operation){
        .origin = host->launch(),
        .name = host->name(GPU_KERNEL, "kernel"),
        .device = host->device(&(struct gpu_device_facts){"rocm", 0, "id", "model"}),
        .begin_ns = 1,
        .end_ns = 2,
    });
    nvtxRangePop();
    return 0;
}
