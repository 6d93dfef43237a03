// Caliper's C++ interface, written as for Caliper itself. An argument is a config string.
#include <caliper/cali-manager.h>
#include <caliper/cali.h>
#include <iostream>
#include <stdexcept>
#include <string>

#define MARK_BOTH(name)     \
    CALI_CXX_MARK_FUNCTION; \
    CALI_CXX_MARK_SCOPE(name)

static void fail(int i)
{
    MARK_BOTH((std::string("part ") + std::to_string(i % 2)).c_str());
    throw std::runtime_error("meant");
}

int main(int argc, char **argv)
{
    CALI_CXX_MARK_FUNCTION;
    cali::ConfigManager manager;
    cali::ConfigManager::argmap_t extras;
    manager.add(argc > 1 ? argv[1] : "", extras);
    for (const auto &extra : extras)
        std::cout << extra.first << " is " << extra.second << '\n';
    if (manager.error())
        std::cout << "error: " << manager.error_msg() << '\n';
    manager.start();

    int caught = 0;
    CALI_CXX_MARK_LOOP_BEGIN(steps, "steps");
    for (int i = 0; i < 4; i++) {
        try {
            CALI_CXX_MARK_LOOP_ITERATION(steps, i);
            fail(i);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    CALI_CXX_MARK_LOOP_END(steps);
    {
        char stage[] = "output and more";
        const cali::Annotation::Guard guard(
            cali::Annotation("stage", CALI_ATTR_NESTED).begin(CALI_TYPE_STRING, stage, 6));
        cali::Annotation("caught").set(caught);
    }
    manager.flush();
    return 0;
}
