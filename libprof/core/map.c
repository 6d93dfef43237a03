#include "core/map.h"

#include "core/memory.h"

#include <string.h>

enum {
    FIRST_SLOTS = 64,
    MOST_SLOTS = 1 << 21
};

uint64_t hash_text(const char *text, size_t length, uint64_t seed)
{
    uint64_t hash = hash_word(seed ^ (length << 48));
    uint64_t word = 0;
    if (length >= sizeof word) {
        for (size_t at = 0; at + sizeof word < length; at += sizeof word) {
            memcpy(&word, text + at, sizeof word);
            hash = hash_word(hash ^ word);
        }
        memcpy(&word, text + length - sizeof word, sizeof word);
    } else {
        for (size_t at = 0; at < length; at++)
            word = word << 8 | (unsigned char)text[at];
    }
    hash = hash_word(hash ^ word);
    return hash ? hash : 1;
}

static uint64_t *slot_at(const struct map *map, uint32_t at)
{
    return map->slots + (size_t)at * map->slot_words;
}

static size_t slot_bytes(const struct map *map)
{
    return map->slot_words * sizeof(uint64_t);
}

static uint64_t *probe(const struct map *map, uint64_t key)
{
    uint32_t at = hash_word(key) & map->mask;
    while (*slot_at(map, at) && *slot_at(map, at) != key)
        at = (at + 1) & map->mask;
    return slot_at(map, at);
}

static int grow(struct map *map)
{
    if (!map->slot_words)
        *map = (struct map)MAP_OF(uint64_t);
    uint32_t old_slots = map->slots ? map->mask + 1 : 0;
    uint32_t slots = old_slots ? 2 * old_slots : FIRST_SLOTS;
    struct map grown = *map;
    grown.mask = slots - 1;
    grown.slots = slots <= MOST_SLOTS ? memory_get(slots * slot_bytes(map)) : NULL;
    if (!grown.slots)
        return -1;
    for (uint32_t at = 0; at < old_slots; at++) {
        const uint64_t *slot = slot_at(map, at);
        if (*slot)
            memcpy(probe(&grown, *slot), slot, slot_bytes(map));
    }
    memory_release(map->slots, old_slots * slot_bytes(map));
    *map = grown;
    return 0;
}

void *map_put(struct map *map, uint64_t key)
{
    if (!key || (2 * map->count >= map->mask && grow(map) < 0))
        return map_find(map, key);
    uint64_t *slot = probe(map, key);
    map->count += !*slot;
    *slot = key;
    return slot + 1;
}

void map_clear(struct map *map)
{
    if (map->count)
        memset(map->slots, 0, (map->mask + (size_t)1) * slot_bytes(map));
    map->count = 0;
}

/* Moves later entries back over the hole, so that lookups need no tombstones. */
void map_remove(struct map *map, void *value)
{
    uint32_t hole = (uint32_t)((uint64_t *)value - 1 - map->slots) / map->slot_words;
    for (uint32_t at = (hole + 1) & map->mask; *slot_at(map, at); at = (at + 1) & map->mask) {
        uint32_t home = hash_word(*slot_at(map, at)) & map->mask;
        if (((at - home) & map->mask) >= ((at - hole) & map->mask)) {
            memcpy(slot_at(map, hole), slot_at(map, at), slot_bytes(map));
            hole = at;
        }
    }
    *slot_at(map, hole) = 0;
    map->count--;
}
