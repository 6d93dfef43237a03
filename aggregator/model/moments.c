#include "model/moments.h"

#include "model/rows.h"

#include <math.h>

struct moments moments_of(int64_t count, double sum_s, double stddev_s)
{
    if (count <= 0)
        return (struct moments){0};
    unsigned __int128 many = (uint64_t)count, sum = (uint64_t)whole_ns(sum_s);
    double about_mean = stddev_s * stddev_s * 1e18 * (double)(count - 1);
    about_mean = about_mean > 0 && about_mean < 0x1p120 ? round(about_mean) : 0;
    return (struct moments){many, sum, sum * sum / many + (unsigned __int128)about_mean};
}

void moments_add(struct moments *sum, const struct moments *more)
{
    sum->count += more->count;
    sum->sum_ns += more->sum_ns;
    sum->squares_ns += more->squares_ns;
}

double moments_stddev_s(const struct moments *m)
{
    if (m->count < 2)
        return 0;
    /* In two parts, since the square of a large job's sum would overflow. */
    unsigned __int128 of_mean =
        m->sum_ns / m->count * m->sum_ns + m->sum_ns % m->count * m->sum_ns / m->count;
    if (m->squares_ns <= of_mean)
        return 0;
    return sqrt((double)(m->squares_ns - of_mean) / (double)(m->count - 1)) / 1e9;
}
