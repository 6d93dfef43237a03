#include "sources/waits/exact/agreement.h"

#include <string.h>

struct sums {
    int64_t *counts;
    size_t count;
};

static void absorb_sums(const char *data, void *context)
{
    struct sums *sums = context;
    for (size_t i = 0; i < sums->count; i++) {
        int64_t more;
        memcpy(&more, data + i * sizeof more, sizeof more);
        sums->counts[i] = add_counts(sums->counts[i], more);
    }
}

static void pack_sums(struct bytes *bytes, void *context)
{
    const struct sums *sums = context;
    bytes_add(bytes, sums->counts, sums->count * sizeof *sums->counts);
}

bool agree_on_sums(const struct crew *crew, int64_t *counts, size_t count)
{
    struct sums sums = {counts, count};
    struct bytes bytes = {0};
    bool agreed = crew_reduce(crew, &(struct reduction){absorb_sums, pack_sums, &sums});
    pack_sums(&bytes, &sums);
    agreed = agreed && crew_broadcast(crew, &bytes);
    if (agreed && count)
        memcpy(counts, bytes.data, count * sizeof *counts);
    bytes_clear(&bytes);
    return agreed;
}

static void absorb_rows(const char *data, void *rows)
{
    table_unpack(data, rows);
}

static void pack_rows(struct bytes *bytes, void *rows)
{
    table_pack(rows, bytes);
}

bool agree_on_rows(const struct crew *crew, struct table *rows)
{
    struct bytes bytes = {0};
    bool agreed = crew_reduce(crew, &(struct reduction){absorb_rows, pack_rows, rows});
    if (!crew->member)
        table_pack(rows, &bytes);
    agreed = agreed && crew_broadcast(crew, &bytes);
    if (agreed && crew->member) {
        table_clear(rows);
        table_unpack(bytes.data, rows);
    }
    bytes_clear(&bytes);
    return agreed;
}
