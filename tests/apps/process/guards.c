/* Leaves scopes in every way that C has. */
#include <jobprof.h>
#include <string.h>

static int returns_early(int early)
{
    JOBPROF_FUNCTION();
    if (early)
        return 1;
    JOBPROF_SCOPE("late");
    return 0;
}

int main(void)
{
    JOBPROF_SCOPE("main");
    for (int i = 0;; i++) {
        char name[] = "body";
        JOBPROF_SCOPE(name);
        memset(name, 'x', sizeof name - 1);
        if (returns_early(i % 2))
            continue;
        if (i == 4)
            goto done;
    }
done:
    return returns_early(0);
}
