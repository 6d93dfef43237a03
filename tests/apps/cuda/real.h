// What the real CUDA programs share.
#ifndef REAL_H
#define REAL_H

#include <cstdio>
#include <cstdlib>
#include <nvtx3/nvToolsExt.h>

static inline void check(cudaError_t result)
{
    if (result != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(result));
        exit(1);
    }
}

static __device__ long long device_ns()
{
    long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

extern "C" __global__ void spin(long long us)
{
    for (long long start = device_ns(); device_ns() - start < us * 1000;) {
    }
}

#endif
