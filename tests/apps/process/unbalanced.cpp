// Regions that go wrong: a stray end, an exception that skips one, and ends in other threads.
#include <cstdio>
#include <jobprof.h>
#include <stdexcept>

static void fail()
{
    jobprof_begin("thrown out of");
    throw std::runtime_error("expected");
}

int main()
{
    jobprof_end("stray");
    jobprof_begin("try");
    try {
        fail();
    } catch (const std::runtime_error &error) {
        std::puts(error.what());
    }
    jobprof_end("try");

    jobprof_begin("parallel");
#pragma omp parallel num_threads(4)
    {
        for (int i = 0; i < 100; i++) {
            jobprof_begin("work");
            jobprof_end("work");
        }
#pragma omp barrier
        jobprof_end("parallel");
    }
    jobprof_begin("after");
    jobprof_end("after");
}
