// Things that CUDA programs do. The argument names one.
#include "real.h"

#include <csignal>
#include <cstring>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

static void launch(const char *region, int count, long long us, cudaStream_t stream = nullptr)
{
    nvtxRangePushA(region);
    for (int i = 0; i < count; i++)
        spin<<<1, 1, 0, stream>>>(us);
    check(cudaGetLastError());
    nvtxRangePop();
}

static void finish(const char *region, int count, long long us = 10)
{
    launch(region, count, us);
    check(cudaDeviceSynchronize());
}

static void streams()
{
    cudaStream_t all[4];
    for (cudaStream_t &stream : all)
        check(cudaStreamCreate(&stream));
    finish("load", 1);
    for (cudaStream_t stream : all)
        launch("overlap", 5, 40000, stream);
    check(cudaDeviceSynchronize());
}

// With --default-stream per-thread, each has a stream of its own.
static void threads()
{
    std::vector<std::thread> all;
    for (const char *name : {"a", "b", "c", "d"})
        all.emplace_back([name] { finish(name, 5000, 1); });
    for (std::thread &thread : all)
        thread.join();
}

static void reset()
{
    finish("before", 3);
    launch("running", 2, 50000);
    check(cudaDeviceReset());
    finish("after", 4);
    check(cudaDeviceReset());
}

static void leave_early()
{
    finish("done", 3);
    launch("running", 2, 2000000);
}

struct Cleaner {
    const char *region;
    ~Cleaner()
    {
        nvtxRangePushA(region);
        spin<<<1, 1>>>(10);
        printf("%s: %s\n", region, cudaGetErrorName(cudaDeviceSynchronize()));
        nvtxRangePop();
    }
};

static void destructors()
{
    static Cleaner early{"made before"};
    finish("main", 3);
    static Cleaner late{"made after"};
}

static void forks()
{
    finish("parent", 3);
    launch("parent", 1, 50000);
    for (bool runs_handlers : {true, false}) {
        int status;
        fflush(stdout);
        if (fork() == 0) {
            status = cudaDeviceSynchronize() == cudaSuccess ? 0 : 7;
            runs_handlers ? exit(status) : _exit(status);
        }
        wait(&status);
        printf("child: %d\n", status);
    }
    finish("parent", 3);
}

static void killed()
{
    launch("busy", 600, 10000);
    sleep(3);
    raise(SIGKILL);
}

static void hung()
{
    finish("done", 5);
    sleep(2);
    launch("hung", 1, 5000000);
    std::thread([] {
        sleep(2);
        raise(SIGKILL);
    }).detach();
    check(cudaDeviceSynchronize());
}

static void hung_at_once()
{
    finish("done", 5);
    launch("hung", 1, 5000000);
    sleep(3);
    raise(SIGKILL);
}

extern "C" __global__ void give_up()
{
    __trap();
}

static void fault()
{
    finish("done", 3);
    give_up<<<1, 1>>>();
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}

static void copies()
{
    const size_t size = 1 << 20;
    char *pinned, *a, *b;
    check(cudaMallocHost(&pinned, size));
    check(cudaMalloc(&a, size));
    check(cudaMallocAsync(&b, size, nullptr));
    nvtxRangePushA("copies");
    check(cudaMemsetAsync(a, 1, size));
    check(cudaMemcpyAsync(a, pinned, size, cudaMemcpyDefault));
    check(cudaMemcpy(a, pinned, 0, cudaMemcpyDefault));
    check(cudaMemcpyAsync(b, a, size, cudaMemcpyDefault));
    check(cudaMemcpy2D(pinned, 1024, b, 1024, 512, 100, cudaMemcpyDefault));
    nvtxRangePop();
    spin<<<1, 5000>>>(1);
    printf("%s\n", cudaGetErrorName(cudaGetLastError()));
    check(cudaFreeAsync(b, nullptr));
    check(cudaDeviceSynchronize());
}

// Long enough for a drift between the clocks to show.
static void lockstep()
{
    for (int i = 0; i < 500; i++) {
        finish("step", 1, 100);
        usleep(10000);
    }
}

static void share()
{
    finish("share", 100, 20000);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)();
    } habits[] = {
        {"streams", streams},
        {"threads", threads},
        {"reset", reset},
        {"leave-early", leave_early},
        {"destructors", destructors},
        {"forks", forks},
        {"killed", killed},
        {"hung", hung},
        {"hung-at-once", hung_at_once},
        {"fault", fault},
        {"copies", copies},
        {"lockstep", lockstep},
        {"share", share},
    };
    for (const auto &habit : habits) {
        if (argc == 2 && strcmp(argv[1], habit.name) == 0) {
            habit.run();
            return 0;
        }
    }
    return 2;
}
