/* NVTX's C++ interface, beside a library that also uses NVTX. */
#include <cstdio>
#include <nvtx3/nvtx3.hpp>
#include <thread>

extern "C" int library_pop(void);

namespace
{
struct app {
    static constexpr const char *name = "app";
};

struct step {
    static constexpr const char *message = "step";
};

void solve()
{
    NVTX3_FUNC_RANGE();
    for (int i = 0; i < 3; i++) {
        nvtx3::scoped_range_in<app> range{nvtx3::registered_string_in<app>::get<step>()};
        nvtx3::mark("tick");
    }
}
} // namespace

int main()
{
    solve();
    nvtx3::range_handle handle = nvtx3::start_range(L"transfer");
    std::thread([handle] { nvtx3::end_range(handle); }).join();

    nvtxDomainRangePushEx(nvtx3::domain::get<app>(), nvtx3::event_attributes{"shared"}.get());
    std::printf("%d\n", library_pop());
    return 0;
}
