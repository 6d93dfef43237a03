/* Two functions that do the same work, three parts to one, in calls far shorter than a period. */
#include <stdlib.h>

__attribute__((noinline)) static double three_parts(double value, long turns)
{
    for (long turn = 0; turn < 3 * turns; turn++)
        value = value * 0.999 + 1;
    return value;
}

__attribute__((noinline)) static double one_part(double value, long turns)
{
    for (long turn = 0; turn < turns; turn++)
        value = value * 0.999 + 1;
    return value;
}

int main(void)
{
    double value = 0;
    unsigned seed = 1;
    for (int round = 0; round < 30000; round++) {
        long turns = rand_r(&seed) % 100000;
        value = one_part(three_parts(value, turns), turns);
    }
    return value < 0;
}
