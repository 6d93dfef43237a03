// A real CUDA program. It prints its kernels' time by CUDA's events, or why it has no device.
#include "real.h"

extern "C" __global__ void node(char *data)
{
    data[threadIdx.x]++;
}

static double time_kernels(cudaStream_t stream)
{
    cudaEvent_t start, stop;
    float ms;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    // This one loads the code, and keeps the device busy while the others are queued.
    spin<<<1, 1, 0, stream>>>(20000);
    nvtxRangePushA("timed");
    check(cudaEventRecord(start, stream));
    for (int i = 0; i < 10; i++)
        spin<<<1, 1, 0, stream>>>(20000);
    check(cudaEventRecord(stop, stream));
    check(cudaEventSynchronize(stop));
    nvtxRangePop();
    check(cudaEventElapsedTime(&ms, start, stop));
    return ms / 1e3;
}

static void replay_graph(cudaStream_t stream, char *data)
{
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    node<<<1, 32, 0, stream>>>(data);
    node<<<1, 32, 0, stream>>>(data);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    nvtxRangePushA("graph");
    for (int i = 0; i < 3; i++)
        check(cudaGraphLaunch(ready, stream));
    nvtxRangePop();
    check(cudaStreamSynchronize(stream));
}

int main()
{
    int devices = 0;
    cudaError_t result = cudaGetDeviceCount(&devices);
    if (result != cudaSuccess || !devices) {
        printf("no device: %s\n", cudaGetErrorString(result));
        return 0;
    }
    static char host[1 << 20];
    char *data;
    cudaStream_t stream;
    check(cudaMalloc(&data, sizeof host));
    check(cudaStreamCreate(&stream));
    nvtxRangePushA("copies");
    check(cudaMemset(data, 0, sizeof host));
    check(cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice));
    check(cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost));
    nvtxRangePop();
    printf("%.9f\n", time_kernels(stream));
    replay_graph(stream, data);
    return 0;
}
