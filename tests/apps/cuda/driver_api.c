/* A real program that uses the driver's API alone, and destroys its context. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

static const char code[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                           ".visible .entry nothing() { ret; }\n";

static void check(CUresult result)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "error %d\n", result);
        exit(1);
    }
}

int main(void)
{
    static char host[4096];
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr data;
    check(cuInit(0));
    check(cuDeviceGet(&device, 0));
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoadData(&module, code));
    check(cuModuleGetFunction(&kernel, module, "nothing"));
    check(cuMemAlloc(&data, sizeof host));
    check(cuMemcpyHtoD(data, host, sizeof host));
    for (int i = 0; i < 7; i++)
        check(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    check(cuStreamSynchronize(NULL));
    check(cuDevicePrimaryCtxRelease(device));
    return 0;
}
