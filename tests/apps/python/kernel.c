/* A library that Python calls, with a region of its own. */
#include <jobprof.h>

void kernel(void)
{
    JOBPROF_FUNCTION();
}
