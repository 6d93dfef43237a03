// Kokkos's kernels, regions and sections. It prints its results, and how often Kokkos fenced.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>
#include <cstdio>

static int fences;

// Stands in for the library's, which its own calls reach through the symbol table.
void Kokkos::fence()
{
    fences++;
}

namespace physics
{

struct Tag {
};

struct Push {
    void operator()(int) const
    {
    }

    void operator()(Tag, int) const
    {
    }
};

} // namespace physics

static void solve()
{
    const Kokkos::View<double *> x("x", 100), y("y", 100);
    double sum = 0;
    Kokkos::Profiling::ProfilingSection section("section");
    Kokkos::Profiling::pushRegion("solve");
    for (int step = 0; step < 3; step++) {
        Kokkos::parallel_for("fill", 100, [=](int i) { x(i) = i; });
        section.start();
        Kokkos::parallel_reduce(
            "Norm2", 100, [=](int i, double &part) { part += x(i); }, sum);
        section.stop();
    }
    Kokkos::parallel_scan("prefix", 100, [=](int i, double &part, bool) { part += x(i); });
    Kokkos::parallel_for(10, physics::Push());
    Kokkos::parallel_for(Kokkos::RangePolicy<physics::Tag>(0, 10), physics::Push());
    for (const char *label : {"5point", "3d_x", "L2norm", "2D/x", "N2"})
        Kokkos::parallel_for(label, 1, physics::Push());
    Kokkos::deep_copy(y, x);
    Kokkos::Profiling::markEvent("done");
    Kokkos::Profiling::popRegion();
    std::printf("sum %g, fences %d\n", sum, fences);
}

int main(int argc, char **argv)
{
    const Kokkos::ScopeGuard guard(argc, argv);
    solve();
    return 0;
}
