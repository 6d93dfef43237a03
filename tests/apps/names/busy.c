/* Takes a little CPU time, and little of anything else. */
#include <time.h>

__attribute__((noinline)) static void keep_busy(void)
{
    for (volatile int i = 0; i < 100000; i++)
        continue;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        keep_busy();
    return 0;
}
