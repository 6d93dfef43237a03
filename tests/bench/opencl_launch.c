/* What an OpenCL launch costs, through the loader and straight to the runtime, which no layer sees.
 * A batch ends with clFinish, so the booking of its kernels is counted. */
#include "../apps/opencl/device.h"
#include "measure.h"

#include <CL/cl_icd.h>

static struct device d;
static cl_command_queue seen, unseen;
static const cl_icd_dispatch *runtime;
static const size_t one = 1;

static void through_loader(int repeats)
{
    for (int i = 0; i < repeats; i++)
        clEnqueueNDRangeKernel(seen, d.bump, 1, NULL, &one, &one, 0, NULL, NULL);
    clFinish(seen);
}

static void straight(int repeats)
{
    for (int i = 0; i < repeats; i++)
        runtime->clEnqueueNDRangeKernel(unseen, d.bump, 1, NULL, &one, &one, 0, NULL, NULL);
    runtime->clFinish(unseen);
}

int main(void)
{
    d = open_device(0);
    runtime = *(const cl_icd_dispatch **)d.id; /* every object begins with its runtime's table */
    seen = open_queue(&d, 0);
    unseen = runtime->clCreateCommandQueue(d.context, d.id, 0, NULL);
    /* Long enough for each batch to pay for settling the busy time. */
    struct measurement measurements[] = {{"launch", through_loader, 2048},
                                         {"launch_bare", straight, 2048}};
    measure(measurements, 2, 60);
    print_measurements(measurements, 2);
    return 0;
}
