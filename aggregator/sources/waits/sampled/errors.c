#include "sources/waits/sampled/errors.h"

#include "sources/waits/sampled/pooling.h"
#include "util/alloc.h"

#include <math.h>

enum {
    KEPT_BITS = 10 /* of an error that is squared */
};

void figure_error_add(struct figure_error *error, uint64_t draw, double ns)
{
    size_t group = draw % ERROR_GROUPS;
    if (!error->is_used[group])
        error->used[error->count++] = (uint8_t)group;
    error->is_used[group] = true;
    error->groups[group] += ns;
}

int64_t figure_error_finish(struct figure_error *error, int64_t most_ns, struct error_sums *sums)
{
    double variance = 0;
    for (size_t i = 0; i < error->count; i++)
        variance += error->groups[error->used[i]] * error->groups[error->used[i]];
    double unbounded_ns = sqrt(variance);
    int64_t error_ns = (int64_t)fmin(unbounded_ns, (double)most_ns);
    while (error->count) {
        size_t group = error->used[--error->count];
        if (error_ns > 0 && isfinite(unbounded_ns))
            add_wrapping(&sums->groups_ns[group],
                         (int64_t)(error->groups[group] * ((double)error_ns / unbounded_ns)));
        error->groups[group] = 0;
        error->is_used[group] = false;
    }
    if (error_ns > 0) {
        int power = ilogb((double)error_ns);
        int64_t leading = (int64_t)ldexp((double)error_ns, KEPT_BITS - power);
        add_wrapping(&sums->variances[power], leading * leading);
        add_wrapping(&sums->errors_ns, error_ns);
    }
    return error_ns;
}

bool errors_agree(struct error_sums *sums, const struct crew *crew, double *shared)
{
    if (!pool_sums(crew, (int64_t *)sums, sizeof *sums / sizeof(int64_t)))
        return false;
    double variance = 0, if_independent = 0;
    for (size_t group = 0; group < ERROR_GROUPS; group++)
        variance += (double)sums->groups_ns[group] * (double)sums->groups_ns[group];
    for (int power = 0; power < (int)LENGTH_OF(sums->variances); power++)
        if_independent += ldexp((double)sums->variances[power], 2 * (power - KEPT_BITS));
    double if_all_shared = (double)sums->errors_ns * (double)sums->errors_ns;
    *shared = if_all_shared > if_independent
                  ? fmin(fmax((variance - if_independent) / (if_all_shared - if_independent), 0), 1)
                  : 0;
    return true;
}
