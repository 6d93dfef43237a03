/* With LIBRARY, a library whose symbols only share their names with libc's. Otherwise a program
 * that calls them, and that probes for functions which old glibcs lack. */
double truncate(double value);
long link(long a, long b, long c, long d, long e, long f);
float select(int index, const float *values);
int count(void);

#ifdef LIBRARY
double truncate(double value)
{
    return (double)(long)value;
}

long link(long a, long b, long c, long d, long e, long f)
{
    return a + b + c + d + e + f;
}
long sysconf(int name);

float select(int index, const float *values)
{
    return sysconf(0) ? values[index] : 0;
}

int pause = 3, access[2] = {4, 5}, *second = &access[1];

int count(void)
{
    return ++pause + ++*second + access[1];
}
#else
#include <stdio.h>

__attribute__((weak)) void closefrom(int first);
int dup(int fd);
int close(int fd);

int main(void)
{
    printf("%g %g %ld\n", truncate(2.5), truncate(-7.5), link(1, 2, 3, 4, 5, 6));
    printf("%g %d\n", select(1, (float[]){1.5F, 2.5F}), count());
    int fd = dup(1);
    if (closefrom)
        closefrom(fd);
    else
        close(fd);
    printf("%d\n", close(fd));
    return 0;
}
#endif
