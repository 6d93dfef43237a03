/* A short program of the kind that scripts run by the thousand. It knows nothing of jobprof. */
#include <stdio.h>

static int add_up(int count)
{
    int sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
    for (int i = 0; i < count; i++)
        sum += i;
    return sum;
}

int main(void)
{
    return add_up(100) == 4950 ? 0 : puts("wrong sum");
}
