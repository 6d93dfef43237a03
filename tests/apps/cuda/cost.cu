// Times CUDA's start and its cheapest calls, for costs.py.
#include "real.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <sys/resource.h>

__global__ void nothing()
{
}

template <class Work> static double microseconds(Work work)
{
    auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
        .count();
}

// The median of many batches, each until the device has finished it.
template <class Call> static void measure(const char *name, int calls, Call call)
{
    double times[41];
    for (double &time : times)
        time = microseconds([&] {
            for (int i = 0; i < calls; i++)
                call();
            check(cudaDeviceSynchronize());
        });
    std::sort(std::begin(times), std::end(times));
    printf("%s=%.3f\n", name, times[std::size(times) / 2] / calls);
}

int main()
{
    cudaStream_t stream;
    auto launch = [&] { nothing<<<1, 1, 0, stream>>>(); };
    double start_us = microseconds([&] {
        check(cudaStreamCreate(&stream));
        launch();
        check(cudaDeviceSynchronize());
    });
    printf("start_ms=%.1f\n", start_us / 1e3);
    measure("launch_us", 2000, launch);
    measure("launch_and_wait_us", 200, [&] {
        launch();
        cudaStreamSynchronize(stream);
    });
    measure("query_us", 2000, [&] { cudaStreamQuery(stream); });

    cudaGraph_t graph;
    cudaGraphExec_t ready;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 100; i++)
        launch();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    measure("graph_of_100_us", 20, [&] { cudaGraphLaunch(ready, stream); });

    rusage usage;
    size_t free, total;
    getrusage(RUSAGE_SELF, &usage);
    check(cudaMemGetInfo(&free, &total));
    printf("host_mib=%.1f\ndevice_mib=%.1f\n", usage.ru_maxrss / 1024.0,
           (total - free) / 1048576.0);
    return 0;
}
