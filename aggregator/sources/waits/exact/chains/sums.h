/* Sums under keys of four numbers, kept in the order in which the keys first came. */
#ifndef SOURCES_WAITS_EXACT_CHAINS_SUMS_H
#define SOURCES_WAITS_EXACT_CHAINS_SUMS_H

#include <stddef.h>
#include <stdint.h>

struct sum_key {
    uint64_t rank, place, site, function;
};

struct sum {
    struct sum_key key;
    int64_t ns[3];
};

/* Start it as {0}. */
struct sums {
    struct sum *rows;
    size_t count, capacity;
    uint32_t *slots; /* twice the capacity; NULL while the rows are few enough to search */
};

/* Returns the row with that key, adding one of zeros on first sight. It stays where it is until a
 * row is added. */
struct sum *sums_row(struct sums *sums, struct sum_key key);

/* Returns NULL if there is none. */
const struct sum *sums_find(const struct sums *sums, struct sum_key key);

/* Takes out all rows, and keeps their memory. */
void sums_empty(struct sums *sums);

/* By the key's fields in their order. */
int sum_keys_compare(const void *first, const void *second);
void sums_sort(struct sums *sums);

void sums_destroy(struct sums *sums);

#endif
