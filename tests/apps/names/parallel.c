/* Many names with a parallel region in each, and then one more. */
#include <jobprof.h>
#include <stdio.h>

static void visit(const char *name, const char *inner)
{
    jobprof_begin(name);
#pragma omp parallel num_threads(2)
    {
        jobprof_begin(inner);
        jobprof_end(inner);
    }
    jobprof_end(name);
}

int main(void)
{
    for (int i = 0; i < 1500; i++) {
        char name[32];
        snprintf(name, sizeof name, "item %d", i);
        visit(name, "early");
    }
    visit("solve", "late");
    return 0;
}
