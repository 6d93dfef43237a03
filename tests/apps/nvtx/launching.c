/* OpenCL launches inside NVTX ranges, one of which another thread ends. */
#include "../opencl/device.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

static void *end(void *id)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

int main(void)
{
    struct device d = open_device(0);
    cl_command_queue queue = open_queue(&d, 0);
    nvtxRangePushA("pushed");
    launch(queue, d.bump, NULL, NULL);
    nvtxRangeId_t id = nvtxRangeStartA("started");
    for (int i = 0; i < 4; i++)
        launch(queue, d.bump, NULL, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, end, &id);
    pthread_join(thread, NULL);
    launch(queue, d.bump, NULL, NULL);
    nvtxRangePop();
    CHECK(clFinish(queue));
    return 0;
}
