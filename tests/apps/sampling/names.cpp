// Functions whose symbols are mangled.
#include "burn.h"

namespace physics
{
template <typename Real> struct Solver {
    OWN_FRAME Real step(Real value) const
    {
        BURN(0.1);
        return value;
    }
};
} // namespace physics

int main(int argc, char **)
{
    return physics::Solver<double>().step(argc) > 1;
}
