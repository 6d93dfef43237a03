#include "sources/waits/sampled/pooling.h"

#include <string.h>

bool pool_all(const struct crew *crew, const struct reduction *reduction,
              void (*forget)(void *context))
{
    if (crew->size == 1)
        return true;
    if (!crew_reduce(crew, reduction))
        return false;
    struct bytes all = {0};
    if (crew->member)
        forget(reduction->context);
    else
        reduction->pack(&all, reduction->context);
    bool is_sent = crew_broadcast(crew, &all);
    if (is_sent && crew->member)
        reduction->absorb(all.data, reduction->context);
    bytes_clear(&all);
    return is_sent;
}

struct sums {
    int64_t *values;
    size_t count;
};

static void absorb_sums(const char *data, void *context)
{
    const struct sums *sums = context;
    for (size_t i = 0; i < sums->count; i++) {
        int64_t more;
        memcpy(&more, data + i * sizeof more, sizeof more);
        add_wrapping(&sums->values[i], more);
    }
}

static void pack_sums(struct bytes *bytes, void *context)
{
    const struct sums *sums = context;
    bytes_add(bytes, sums->values, sums->count * sizeof *sums->values);
}

static void forget_sums(void *context)
{
    const struct sums *sums = context;
    memset(sums->values, 0, sums->count * sizeof *sums->values);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through the context */
bool pool_sums(const struct crew *crew, int64_t *sums, size_t count)
{
    return pool_all(crew, &(struct reduction){absorb_sums, pack_sums, &(struct sums){sums, count}},
                    forget_sums);
}
