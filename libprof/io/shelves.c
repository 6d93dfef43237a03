#include "io/shelves.h"

#include "core/memory.h"
#include "core/tree/reuse.h"
#include "io/paths.h"

enum {
    NAMES = 192,
    PATTERNS = 56,
    BRANCHES = 24,
    SLOTS = NAMES + PATTERNS + BRANCHES,
    HINTS = 1024,
    MOST_VOLUMES = 256,
    TOTALS_PLACES = 2048,
    JOURNAL_SHARE = 8, /* of a small journal, files take no more than one part in so many */

    CANDIDATES = 12,
    /* Counted in newcomers to its pool. */
    KEPT_AFTER_USE = 32,
    KEPT_WHILE_OPEN = 1 << 30,

    /* A traced file keeps its name for good: the first few do, then those that are written to, and
     * then those that take time. */
    FREELY_PINNED = 32,
    PINNED_IF_WRITTEN = 96,
    MOST_PINNED = 144,
    PINNING_TICKS = 1 << 20,

    LOCK_ROUNDS = 4000,
};

struct slot {
    uint32_t file;
    uint32_t kept_until;
    bool is_pinned;
};

/* What a process with a few files touches comes first. */
struct shelves {
    struct pool {
        uint32_t first, size, used;
        uint32_t hand, newcomers;
    } pools[IO_REST];
    uint32_t pinned, totals_count, volume_count;
    struct map labels;
    struct volume *volumes[MOST_VOLUMES];
    uint16_t hints[HINTS]; /* where a key was last found */
    uint64_t keys[SLOTS];
    struct slot slots[SLOTS];
    uint32_t totals[TOTALS_PLACES];
};

static struct shelves *shelves;

/* After a fork the old one is left mapped, as a call that a handler interrupted may be using it. */
void shelves_start_anew(void)
{
    shelves = NULL;
}

bool shelves_lock(void)
{
    for (int round = 0; round < LOCK_ROUNDS; round++)
        if (process_try_lock())
            return true;
    return false;
}

static struct shelves *current(void)
{
    return __atomic_load_n(&shelves, __ATOMIC_ACQUIRE);
}

static bool lock_shelves(void)
{
    if (!shelves_lock())
        return false;
    struct shelves *new = shelves || !process.journal.header ? NULL : memory_get(sizeof *new);
    if (new) {
        new->pools[IO_NAMED] = (struct pool){0, NAMES};
        new->pools[IO_PATTERN] = (struct pool){NAMES, PATTERNS};
        new->pools[IO_BRANCH] = (struct pool){NAMES + PATTERNS, BRANCHES};
        new->labels = (struct map)MAP_OF(uint32_t);
        __atomic_store_n(&shelves, new, __ATOMIC_RELEASE);
    }
    if (shelves && process.journal.header)
        return true;
    process_unlock();
    return false;
}

static void *record_at(uint32_t offset)
{
    return (char *)process.journal.header + offset;
}

struct volume *shelves_volume(uint64_t device)
{
    struct shelves *l = current();
    for (uint32_t i = 0; l && i < __atomic_load_n(&l->volume_count, __ATOMIC_ACQUIRE); i++)
        if (l->volumes[i]->system.device == device)
            return l->volumes[i];
    return NULL;
}

/* Readers find the three records one after the other, or a single unfinished one. */
static struct volume *append_volume(struct book *book, const struct journal_io_system *system)
{
    struct volume *volume = journal_append(&process.journal, sizeof *volume);
    if (!volume)
        return NULL;
    volume->rest.record.size = sizeof *volume - offsetof(struct volume, rest);
    volume->totals.record.size = offsetof(struct volume, rest) - offsetof(struct volume, totals);
    __atomic_store_n(&volume->system.record.size, offsetof(struct volume, totals),
                     __ATOMIC_RELEASE);
    volume->rest.slot = SLOTS;
    volume_publish(book, volume, system);
    shelves->volumes[shelves->volume_count] = volume;
    __atomic_store_n(&shelves->volume_count, shelves->volume_count + 1, __ATOMIC_RELEASE);
    return volume;
}

struct volume *shelves_add_volume(struct book *book, const struct journal_io_system *system)
{
    if (!lock_shelves())
        return NULL;
    struct volume *volume = shelves_volume(system->device);
    if (!volume && shelves->volume_count < MOST_VOLUMES)
        volume = append_volume(book, system);
    process_unlock();
    if (!volume)
        process_note_gap(GAP_JOURNAL_FULL, NULL);
    return volume;
}

static void keep(struct slot *slot, const struct pool *pool, uint32_t span)
{
    if ((int32_t)(pool->newcomers + span - slot->kept_until) > 0)
        slot->kept_until = pool->newcomers + span;
}

static struct journal_io_file *find_in(struct shelves *l, enum io_naming naming, uint64_t key)
{
    const struct pool *pool = &l->pools[naming];
    uint32_t index = l->hints[key % HINTS];
    if (__atomic_load_n(&l->keys[index], __ATOMIC_ACQUIRE) != key) {
        uint32_t end = pool->first + pool->used;
        for (index = pool->first; index < end; index++)
            if (__atomic_load_n(&l->keys[index], __ATOMIC_ACQUIRE) == key)
                break;
        if (index == end)
            return NULL;
        l->hints[key % HINTS] = (uint16_t)index;
    }
    keep(&l->slots[index], pool, KEPT_AFTER_USE);
    return record_at(l->slots[index].file);
}

struct journal_io_file *shelves_find(uint64_t key)
{
    struct shelves *l = current();
    return l ? find_in(l, IO_NAMED, key) : NULL;
}

void shelves_set_open(const struct journal_io_file *file, bool is_open)
{
    struct shelves *l = current();
    if (l && file->slot < NAMES)
        l->slots[file->slot].kept_until =
            l->pools[IO_NAMED].newcomers + (is_open ? KEPT_WHILE_OPEN : KEPT_AFTER_USE);
}

/* Returns the cheapest of the next few that may go, or NULL. */
static struct slot *choose_victim(struct pool *pool, bool takes_any)
{
    struct slot *victim = NULL;
    uint64_t least = UINT64_MAX;
    for (uint32_t seen = 0, candidates = 0; seen < pool->used && candidates < CANDIDATES; seen++) {
        pool->hand = pool->hand + 1 < pool->used ? pool->hand + 1 : 0;
        struct slot *slot = &shelves->slots[pool->first + pool->hand];
        if (slot->is_pinned || (!takes_any && (int32_t)(slot->kept_until - pool->newcomers) > 0))
            continue;
        const struct journal_io_file *file = record_at(slot->file);
        uint64_t ticks = io_tally_ticks(&file->tally);
        candidates++;
        if (ticks < least) {
            least = ticks;
            victim = slot;
        }
    }
    return victim;
}

static struct journal_io_file *wider_record(struct book *book, struct volume *volume,
                                            char name[IO_PATH_BYTES], enum io_naming naming);

/* Moves a record's figures to the next pool, and leaves it blank. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each pool */
static void fold(struct book *book, struct journal_io_file *file, enum io_naming naming)
{
    struct volume *volume = book_volume_of(book, file);
    __atomic_store_n(&file->key, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&file->system, 0, __ATOMIC_RELEASE);
    file->path[IO_PATH_BYTES - 1] = '\0';
    struct journal_io_file *wider =
        volume ? wider_record(book, volume, file->path, naming + 1) : NULL;
    uint64_t *from = (uint64_t *)&file->tally;
    for (size_t i = 0; i < sizeof file->tally / sizeof *from; i++) {
        uint64_t figure = from[i] ? __atomic_exchange_n(&from[i], 0, __ATOMIC_RELAXED) : 0;
        if (figure && wider)
            book_add(io_state.is_shared, (uint64_t *)&wider->tally + i, figure);
    }
    if (wider)
        wider->names += naming == IO_NAMED ? 1 : file->names;
    if (wider && file->longest_ticks > wider->longest_ticks) {
        wider->longest_ticks = file->longest_ticks;
        wider->region = file->region;
    }
    file->longest_ticks = file->names = file->region = file->inode = 0;
}

/* Regions and MPI calls come first, so where room is short a pool stays small. */
static bool may_grow(const struct pool *pool)
{
    uint64_t room = process.journal.mapping.limit / JOURNAL_SHARE / sizeof(struct journal_io_file);
    return pool->used < pool->size && pool->used <= room * pool->size / SLOTS &&
           (pool->used < pool->size / 8 || !reuse_is_needed());
}

static struct slot *fresh_slot(struct pool *pool, enum io_naming naming)
{
    struct journal_io_file *file =
        may_grow(pool) ? journal_append(&process.journal, sizeof *file) : NULL;
    if (!file)
        return NULL;
    file->naming = naming;
    file->slot = pool->first + pool->used++;
    shelves->slots[file->slot].file = process_offset_of(file);
    return &shelves->slots[file->slot];
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static struct journal_io_file *add_to(struct book *book, enum io_naming naming, uint64_t key,
                                      const char *name, bool takes_any)
{
    struct pool *pool = &shelves->pools[naming];
    pool->newcomers++;
    struct slot *slot = fresh_slot(pool, naming);
    if (!slot && (slot = choose_victim(pool, takes_any))) {
        __atomic_store_n(&shelves->keys[slot - shelves->slots], 0, __ATOMIC_RELAXED);
        fold(book, record_at(slot->file), naming);
    }
    if (!slot)
        return NULL;
    struct journal_io_file *file = record_at(slot->file);
    size_t length = strnlen(name, IO_PATH_BYTES - 1);
    memset(mempcpy(file->path, name, length), 0, IO_PATH_BYTES - length);
    file->key = key;
    slot->kept_until = pool->newcomers + pool->used / 6;
    journal_publish(&file->record, RECORD_IO_FILE);
    __atomic_store_n(&shelves->keys[slot - shelves->slots], key, __ATOMIC_RELEASE);
    return file;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static struct journal_io_file *wider_record(struct book *book, struct volume *volume,
                                            char name[IO_PATH_BYTES], enum io_naming naming)
{
    uint32_t system = book_offset(book, &volume->system);
    for (; naming < IO_REST; naming++) {
        uint64_t key = path_key(name, naming, system);
        struct journal_io_file *file = find_in(shelves, naming, key);
        if (file && naming == IO_PATTERN)
            path_cover(file->path, name);
        if (file || (file = add_to(book, naming, key, name, false))) {
            file->system = system;
            return file;
        }
    }
    return &volume->rest;
}

struct journal_io_file *shelves_name(struct book *book, uint64_t key, const char *name,
                                     bool is_costly)
{
    if (!lock_shelves())
        return NULL;
    /* Another thread may have been quicker. */
    struct journal_io_file *file = io_state.is_shared ? find_in(shelves, IO_NAMED, key) : NULL;
    if (!file)
        file = add_to(book, IO_NAMED, key, name, is_costly);
    process_unlock();
    return file;
}

struct journal_io_file *shelves_pattern(struct book *book, struct volume *volume,
                                        char name[IO_PATH_BYTES])
{
    if (!lock_shelves())
        return &volume->rest;
    struct journal_io_file *file = wider_record(book, volume, name, IO_PATTERN);
    file->names++;
    process_unlock();
    return file;
}

/* Returns the place that has them, or else a free one. */
static uint32_t *place_of_totals(struct shelves *l, uint32_t system, uint32_t region)
{
    for (uint64_t at = hash_word((uint64_t)system << 32 | region);; at++) {
        uint32_t *place = &l->totals[at % TOTALS_PLACES];
        uint32_t offset = __atomic_load_n(place, __ATOMIC_ACQUIRE);
        const struct journal_io_totals *totals = record_at(offset);
        if (!offset || (totals->system == system && totals->region == region))
            return place;
    }
}

static bool has_room_for_totals(const struct shelves *l)
{
    return l->totals_count < TOTALS_PLACES * 3 / 4 && tree_has_room_for_regions();
}

static void add_totals(uint32_t system, uint32_t region)
{
    if (!lock_shelves())
        return;
    uint32_t *place = place_of_totals(shelves, system, region);
    struct journal_io_totals *totals = !*place && has_room_for_totals(shelves)
                                           ? journal_append(&process.journal, sizeof *totals)
                                           : NULL;
    if (totals) {
        totals->system = system;
        totals->region = region;
        journal_publish(&totals->record, RECORD_IO_TOTALS);
        shelves->totals_count++;
        __atomic_store_n(place, process_offset_of(totals), __ATOMIC_RELEASE);
    }
    process_unlock();
}

struct journal_io_totals *shelves_totals(struct book *book, struct volume *volume, uint32_t region)
{
    struct shelves *l = current();
    uint32_t system = book_offset(book, &volume->system);
    for (; l && region; region = node_above(record_at(region))) {
        if (((const struct journal_node *)record_at(region))->kind != NODE_REGION)
            continue;
        if (!*place_of_totals(l, system, region) && has_room_for_totals(l))
            add_totals(system, region);
        struct journal_io_totals *totals = record_at(*place_of_totals(l, system, region));
        if (totals != record_at(0) && totals->system == system && totals->region == region)
            return totals;
    }
    return &volume->totals;
}

/* The call is not in the tally yet. */
static bool pin(struct journal_io_file *file, const char *call)
{
    if (file->slot >= NAMES)
        return false;
    struct slot *slot = &shelves->slots[file->slot];
    uint32_t most = io_tally_ticks(&file->tally) > PINNING_TICKS       ? MOST_PINNED
                    : file->tally.write.bytes || strstr(call, "write") ? PINNED_IF_WRITTEN
                                                                       : FREELY_PINNED;
    if (!slot->is_pinned && shelves->pinned < most) {
        slot->is_pinned = true;
        shelves->pinned++;
    }
    return slot->is_pinned;
}

uint32_t shelves_label(struct book *book, struct volume *volume, struct journal_io_file *file,
                       const char *call)
{
    if (!lock_shelves())
        return 0;
    uint32_t named = book_offset(book, pin(file, call) ? file : &volume->rest);
    uint64_t key = hash_text(call, strlen(call), named);
    uint32_t *known = map_find(&shelves->labels, key);
    struct journal_io_label *label = known ? NULL : journal_append(&process.journal, sizeof *label);
    if (label) {
        label->file = named;
        copy_text(label->name, sizeof label->name, call);
        journal_publish(&label->record, RECORD_IO_LABEL);
        if ((known = map_put(&shelves->labels, key)))
            *known = process_offset_of(label);
    }
    uint32_t offset = known ? *known : 0;
    process_unlock();
    return offset;
}
