// Regions from C++: before main, and closed by an exception.
#include <jobprof.h>
#include <stdexcept>

struct Region {
    explicit Region(const char *name) : handle(jobprof_handle_for(name))
    {
        jobprof_begin_handle(handle);
    }
    ~Region()
    {
        jobprof_end_handle(handle);
    }
    jobprof_handle handle;
};

static const bool started = (Region("before main"), true);

int main()
{
    Region whole("main");
    try {
        Region inner("throws");
        throw std::runtime_error("expected");
    } catch (const std::runtime_error &) {
        return started ? 0 : 1;
    }
}
