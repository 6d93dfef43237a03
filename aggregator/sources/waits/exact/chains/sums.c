#include "sources/waits/exact/chains/sums.h"

#include "model/table.h"
#include "util/alloc.h"

#include <stdlib.h>

enum {
    FEW = 8,
    MODEST = 32,
};

static bool are_same(const struct sum_key *a, const struct sum_key *b)
{
    return a->place == b->place && a->function == b->function && a->site == b->site &&
           a->rank == b->rank;
}

static uint32_t *slot_of(const struct sums *sums, const struct sum_key *key)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash =
        (((key->rank * odd + key->place) * odd + key->site) * odd + key->function) * odd;
    for (size_t at = hash >> 32;; at++) {
        uint32_t *slot = &sums->slots[at & (2 * sums->capacity - 1)];
        if (!*slot || are_same(&sums->rows[*slot - 1].key, key))
            return slot;
    }
}

static void index_rows(struct sums *sums)
{
    free(sums->slots);
    sums->slots = sums->count > FEW ? xcalloc(2 * sums->capacity, sizeof *sums->slots) : NULL;
    for (size_t i = 0; sums->slots && i < sums->count; i++)
        *slot_of(sums, &sums->rows[i].key) = (uint32_t)i + 1;
}

const struct sum *sums_find(const struct sums *sums, struct sum_key key)
{
    if (sums->slots) {
        uint32_t slot = *slot_of(sums, &key);
        return slot ? &sums->rows[slot - 1] : NULL;
    }
    for (size_t i = 0; i < sums->count; i++)
        if (are_same(&sums->rows[i].key, &key))
            return &sums->rows[i];
    return NULL;
}

struct sum *sums_row(struct sums *sums, struct sum_key key)
{
    struct sum *row = (struct sum *)sums_find(sums, key);
    if (row)
        return row;
    bool grows = !sums->rows || sums->count == sums->capacity;
    if (grows) {
        sums->capacity = sums->capacity ? 2 * sums->capacity : FEW;
        sums->rows = xreallocarray(sums->rows, sums->capacity, sizeof *sums->rows);
    }
    row = &sums->rows[sums->count++];
    *row = (struct sum){key};
    if (sums->slots && !grows)
        *slot_of(sums, &key) = (uint32_t)sums->count;
    else if (sums->count > FEW)
        index_rows(sums);
    return row;
}

void sums_empty(struct sums *sums)
{
    /* A large index would have to be made anew for each small use. */
    sums->capacity = sums->capacity > MODEST ? MODEST : sums->capacity;
    sums->count = 0;
    index_rows(sums);
}

int sum_keys_compare(const void *first, const void *second)
{
    const struct sum_key *a = first, *b = second;
    return a->rank != b->rank     ? COMPARE(a->rank, b->rank)
           : a->place != b->place ? COMPARE(a->place, b->place)
           : a->site != b->site   ? COMPARE(a->site, b->site)
                                  : COMPARE(a->function, b->function);
}

void sums_sort(struct sums *sums)
{
    if (sums->count)
        qsort(sums->rows, sums->count, sizeof *sums->rows, sum_keys_compare);
    index_rows(sums);
}

void sums_destroy(struct sums *sums)
{
    free(sums->rows);
    free(sums->slots);
    *sums = (struct sums){0};
}
