// The C++ guards, with names that do not last, and an exception.
#include <jobprof.h>
#include <stdexcept>
#include <string>

static void fail()
{
    JOBPROF_FUNCTION();
    throw std::runtime_error("meant");
}

int main()
{
    const jobprof::Scope all(std::string("ma") + "in");
    {
        const jobprof::Loop steps("steps");
        for (int i = 10; i < 14; i++) {
            steps.iteration(i);
            try {
                JOBPROF_SCOPE(std::string(i % 2 ? "odd" : "even"));
                fail();
            } catch (const std::runtime_error &) {
                JOBPROF_SCOPE("caught");
            }
        }
    }
    const jobprof::Loop empty(std::string("empty"));
    return 0;
}
