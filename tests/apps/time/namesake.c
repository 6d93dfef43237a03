/* A library with a `pause` that is nothing like libc's, and a program that calls it twice. */
double pause(double seconds, int times);

#ifdef LIBRARY
double pause(double seconds, int times)
{
    return seconds * times;
}
#else
#include <stdio.h>

int main(void)
{
    double first = pause(1.25, 3);
    printf("%g %g\n", first, pause(0.75, 5));
    return 0;
}
#endif
