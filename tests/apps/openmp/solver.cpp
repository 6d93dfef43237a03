// A parallel region in a member of a template.
#include <cstdio>

namespace physics
{

template <typename Real> struct Solver {
    __attribute__((noinline)) Real step(int count) const
    {
        Real sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
        for (int i = 0; i < count; i++)
            sum += i;
        return sum;
    }
};

} // namespace physics

int main(int argc, char **)
{
    std::printf("%g\n", physics::Solver<double>().step(argc * 10));
    return 0;
}
