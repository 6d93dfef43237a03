/* A hash map from non-zero words to values of one size, held inline. Not thread-safe.
 * A map of all zeros is an empty one whose values are words or pointers. */
#ifndef CORE_MAP_H
#define CORE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map {
    uint64_t *slots; /* each is a key, or 0 when free, and then the value */
    uint32_t slot_words;
    uint32_t mask;
    uint32_t count;
};

#define MAP_OF(type)                             \
    {                                            \
        .slot_words = 1 + (sizeof(type) + 7) / 8 \
    }

static inline uint64_t hash_word(uint64_t bits)
{
    __uint128_t product = (__uint128_t)bits * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Hashes a word at a time. Never returns 0, so the result can be a key. */
uint64_t hash_text(const char *text, size_t length, uint64_t seed);

/* Returns the value of `key`, or NULL. A value's address holds until the next put or remove. */
static inline void *map_find(const struct map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    for (uint32_t at = hash_word(key) & map->mask;; at = (at + 1) & map->mask) {
        uint64_t *slot = map->slots + (size_t)at * map->slot_words;
        if (!slot[0])
            return NULL;
        if (slot[0] == key)
            return slot + 1;
    }
}

/* Returns the value of `key`, for the caller to fill if it is new. Returns NULL for key 0, and
 * when memory or the limit of a million keys is reached. */
void *map_put(struct map *map, uint64_t key);

/* Removes all entries, and keeps their room. */
void map_clear(struct map *map);

/* Removes the entry whose value is at `value`. */
void map_remove(struct map *map, void *value);

#endif
