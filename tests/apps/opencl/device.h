/* An OpenCL device with two small kernels, ready to use. Any failure ends the program. */
#ifndef DEVICE_H
#define DEVICE_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

enum {
    BUFFER_BYTES = 4096
};

struct device {
    cl_device_id id;
    cl_context context;
    cl_mem buffer;
    cl_kernel spin, bump;
};

static inline void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s: %d\n", what, status);
        exit(1);
    }
}

static inline struct device open_device(cl_uint index)
{
    const char *source = "kernel void bump(global uint *x) { x[0]++; }"
                         "kernel void spin(global volatile uint *x, uint turns) {"
                         "    for (uint i = 0; i < turns; i++) x[512] += i; }";
    cl_platform_id platform;
    cl_device_id ids[8];
    cl_int status;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 8, ids, NULL));
    struct device d = {.id = ids[index]};
    d.context = clCreateContext(NULL, 1, &d.id, NULL, NULL, &status);
    CHECK(status);
    static cl_uint zeros[BUFFER_BYTES / sizeof(cl_uint)];
    d.buffer = clCreateBuffer(d.context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    cl_program program = clCreateProgramWithSource(d.context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &d.id, "", NULL, NULL));
    d.spin = clCreateKernel(program, "spin", NULL);
    d.bump = clCreateKernel(program, "bump", NULL);
    CHECK(clSetKernelArg(d.spin, 0, sizeof(cl_mem), &d.buffer));
    CHECK(clSetKernelArg(d.bump, 0, sizeof(cl_mem), &d.buffer));
    return d;
}

static inline cl_command_queue open_queue(const struct device *d, cl_command_queue_properties flags)
{
    cl_int status;
    cl_command_queue queue = clCreateCommandQueue(d->context, d->id, flags, &status);
    CHECK(status);
    return queue;
}

/* One work item. `after` and `event` may be NULL. */
static inline void launch(cl_command_queue queue, cl_kernel kernel, const cl_event *after,
                          cl_event *event)
{
    const size_t one = 1;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, after != NULL, after, event));
}

#endif
