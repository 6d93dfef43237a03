/* Launches one OpenCL kernel from two functions, and copies from a third. */
#include "../opencl/device.h"
#include "burn.h"

OWN_FRAME static void predict(const struct device *d, cl_command_queue queue)
{
    for (int i = 0; i < 3; i++)
        launch(queue, d->spin, NULL, NULL);
}

OWN_FRAME static void correct(const struct device *d, cl_command_queue queue)
{
    launch(queue, d->spin, NULL, NULL);
    STAY();
}

OWN_FRAME static void fetch(const struct device *d, cl_command_queue queue)
{
    cl_uint result;
    cl_mem from = d->buffer;
    CHECK(clEnqueueReadBuffer(queue, from, CL_TRUE, 0, 4, &result, 0, NULL, NULL)); /* copies */
}

int main(void)
{
    struct device d = open_device(0);
    cl_command_queue queue = open_queue(&d, 0);
    cl_uint turns = 2000000;
    CHECK(clSetKernelArg(d.spin, 1, sizeof turns, &turns));
    predict(&d, queue);
    correct(&d, queue);
    fetch(&d, queue);
    return 0;
}
