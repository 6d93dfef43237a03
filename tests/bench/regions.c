/* The cost of a region's begin and end. Under a preloaded Caliper it measures Caliper's. */
#include "measure.h"

#include <dlfcn.h>
#include <jobprof.h>
#include <string.h>

enum {
    NAMES = 1000,
    NAME_BYTES = 24
};

typedef void annotation(const char *name);

static annotation *begin = jobprof_begin, *end = jobprof_end;
static char names[NAMES][NAME_BYTES];

static void one_name(int repeats)
{
    for (int i = 0; i < repeats; i++) {
        begin("compute_forces");
        end("compute_forces");
    }
}

static void many_names(int repeats)
{
    for (int i = 0; i < repeats; i++) {
        begin(names[i % NAMES]);
        end(names[i % NAMES]);
    }
}

static void one_buffer(int repeats)
{
    char name[NAME_BYTES];
    for (int i = 0; i < repeats; i++) {
        memcpy(name, names[i % NAMES], sizeof name);
        begin(name);
        end(name);
    }
}

static void by_handle(int repeats)
{
    jobprof_handle handle = jobprof_handle_for("inner_loop");
    for (int i = 0; i < repeats; i++) {
        jobprof_begin_handle(handle);
        jobprof_end_handle(handle);
    }
}

int main(void)
{
    struct measurement measurements[] = {{"floor", floor_batch, 2000},
                                         {"one_name", one_name, 2000},
                                         {"many_names", many_names, 2000},
                                         {"one_buffer", one_buffer, 2000},
                                         {"handle", by_handle, 2000}};
    size_t count = sizeof measurements / sizeof *measurements;
    annotation *caliper_begin = (annotation *)dlsym(RTLD_DEFAULT, "cali_begin_region");
    if (caliper_begin) {
        begin = caliper_begin;
        end = (annotation *)dlsym(RTLD_DEFAULT, "cali_end_region");
        count--;
    }
    for (int i = 0; i < NAMES; i++)
        snprintf(names[i], sizeof *names, "solver_kernel_%d", i);
    measure(measurements, count, 300);
    print_measurements(measurements, count);
    return 0;
}
