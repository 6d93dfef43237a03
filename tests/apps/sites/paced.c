/* Short sleeps by two paths in a steady loop, or by ever new paths and then a long one. Prints the
 * seconds that each took. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static KEPT void nap(double *sum, unsigned us)
{
    double began = now();
    usleep(us);
    *sum += now() - began;
}

static double brief_s, longer_s, wander_s, last_s;
static volatile unsigned steps;

static KEPT void brief(void)
{
    for (int i = 0; i < 4; i++, steps++)
        nap(&brief_s, 200);
}

static KEPT void longer(void)
{
    nap(&longer_s, 2000);
    steps++;
}

static KEPT void wander(unsigned long long bits, int depth) /* NOLINT(misc-no-recursion) */
{
    if (!depth) {
        nap(&wander_s, 2000);
        steps++;
    } else if (bits >> depth % 64 & 1) {
        wander(bits, depth - 1);
        steps += 2;
    } else {
        steps += 3;
        wander(bits, depth - 1);
        steps *= 3;
    }
}

static KEPT void last(void)
{
    nap(&last_s, 500000);
    steps++;
}

int main(int argc, char **argv)
{
    (void)argv;
    for (unsigned long long i = 1; i <= 700; i++) {
        steps = 0;
        if (argc > 1) {
            wander(i * 0x9e3779b97f4a7c15, 300);
        } else {
            brief();
            longer();
        }
    }
    last();
    printf("brief %f\nlonger %f\nwander %f\nlast %f\n", brief_s, longer_s, wander_s, last_s);
    return 0;
}
