#include "core/stacks/frames.h"

#include "core/map.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/process.h"

enum {
    CHAINS = 1 << 14,
    CHAINS_UNSAMPLED = 1 << 11, /* so that a small tree touches few pages */
    SHARE_OF_JOURNAL = 8,
    /* A tree that is nearly full keeps so many of a new path's outermost frames, and its leaf. */
    KEPT_CALLERS = 3,
};

static struct {
    uint32_t *chains;
    struct journal_frames *chunk;
    uint32_t bytes;
    bool is_full;
} tree;

__thread bool stacks_may_wait;

static struct journal_frame *frame_at(uint32_t offset)
{
    return (struct journal_frame *)((char *)process.journal.header + offset);
}

static uint32_t share_bytes(void)
{
    return options.journal_bytes / SHARE_OF_JOURNAL;
}

bool stacks_lock(void)
{
    for (int attempt = stacks_may_wait ? STACKS_PATIENCE : 1; attempt; attempt--)
        if (process_try_lock())
            return true;
    return false;
}

bool frames_lock(void)
{
    return !tree.is_full && stacks_lock();
}

void *frames_append(size_t size)
{
    struct journal_header *header = process.journal.header;
    struct journal_record *record =
        tree.bytes + size <= share_bytes() && header->used < options.journal_bytes / 4 * 3
            ? journal_append(&process.journal, size)
            : NULL;
    if (record) {
        tree.bytes += record->size;
        header->sample_bytes += record->size;
    }
    tree.is_full |= !record;
    return record;
}

static bool replace_chunk(const struct journal_frames *full)
{
    if (!frames_lock())
        return false;
    if (!tree.chains)
        tree.chains = memory_get(CHAINS * sizeof *tree.chains);
    struct journal_frames *chunk =
        tree.chains && tree.chunk == full ? frames_append(sizeof *chunk) : NULL;
    if (chunk) {
        journal_publish(&chunk->record, RECORD_FRAMES);
        __atomic_store_n(&tree.chunk, chunk, __ATOMIC_RELEASE);
    }
    process_unlock();
    return tree.chunk != full;
}

static struct journal_frame *take_frame(void)
{
    for (;;) {
        struct journal_frames *chunk = __atomic_load_n(&tree.chunk, __ATOMIC_ACQUIRE);
        uint32_t index = chunk->taken < FRAMES_IN_CHUNK
                             ? __atomic_fetch_add(&chunk->taken, 1, __ATOMIC_RELAXED)
                             : FRAMES_IN_CHUNK;
        if (index < FRAMES_IN_CHUNK)
            return &chunk->frames[index];
        if (!replace_chunk(chunk))
            return NULL;
    }
}

/* Two threads may each add the same frame, which the sealer takes as one. */
static uint32_t find_child(uint32_t parent, struct frame_key key, bool may_add)
{
    uint64_t hash = hash_word(hash_word((uint64_t)parent << 32 | key.owner) + key.place);
    size_t index = process.features & FEATURE_SAMPLE ? hash % CHAINS : hash % CHAINS_UNSAMPLED;
    uint32_t *chain = &tree.chains[index], head = __atomic_load_n(chain, __ATOMIC_ACQUIRE);
    for (uint32_t at = head; at; at = frame_at(at)->next) {
        const struct journal_frame *frame = frame_at(at);
        if (frame->parent == parent && frame->key.place == key.place &&
            frame->key.owner == key.owner && frame->key.kind == key.kind)
            return at;
    }
    struct journal_frame *frame = key.kind && may_add ? take_frame() : NULL;
    if (!frame)
        return 0;
    frame->parent = parent;
    frame->key = (struct frame_key){FRAME_UNFINISHED, key.owner, key.place, key.entry};
    __atomic_store_n(&frame->key.kind, key.kind, __ATOMIC_RELEASE);
    do
        frame->next = head;
    while (!__atomic_compare_exchange_n(chain, &head, process_offset_of(frame), true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED));
    return process_offset_of(frame);
}

/* Goes down from a frame as far as it can, and leaves in `*count` how many keys are left. */
static uint32_t descend(uint32_t frame, const struct frame_key *keys, size_t *count, bool may_add)
{
    for (uint32_t next; *count && (next = find_child(frame, keys[*count - 1], may_add)); --*count)
        frame = next;
    return frame;
}

bool frames_take_less_than(uint32_t bytes)
{
    return tree.bytes < bytes;
}

uint32_t frames_find_within(struct frames_room room, size_t leaves, uint32_t region,
                            const struct frame_key *keys, size_t count, bool *is_cut)
{
    *is_cut = true;
    if (!__atomic_load_n(&tree.chunk, __ATOMIC_ACQUIRE) && !replace_chunk(NULL))
        return 0;
    bool may_add = tree.bytes < room.most_bytes;
    bool has_room = tree.bytes < room.whole_bytes && tree.bytes < share_bytes() / 4 * 3;
    /* First, so that there is always this one to fall back on. */
    uint32_t top = find_child(0, (struct frame_key){FRAME_ROOT}, true);
    uint32_t root = region ? find_child(0, (struct frame_key){FRAME_ROOT, region}, may_add) : top;
    if (!root)
        return top;
    size_t left = count;
    bool is_short = count <= KEPT_CALLERS + leaves;
    uint32_t frame = descend(root, keys, &left, has_room || (is_short && may_add));
    if (left && !has_room && !is_short) {
        left = KEPT_CALLERS;
        frame = descend(root, keys + count - KEPT_CALLERS, &left, false);
        left = leaves;
        uint32_t gap = find_child(frame, (struct frame_key){FRAME_NOTE, 0, NOTE_NO_ROOM}, may_add);
        frame = gap ? descend(gap, keys, &left, may_add) : frame;
    }
    *is_cut = left;
    return frame;
}

uint32_t frames_find(uint32_t region, const struct frame_key *keys, size_t count, bool *is_cut)
{
    return frames_find_within((struct frames_room){UINT32_MAX, UINT32_MAX}, 1, region, keys, count,
                              is_cut);
}

void frames_add_periods(uint32_t frame, bool is_cut, uint32_t periods)
{
    __atomic_fetch_add(&process.journal.header->sample_periods, periods, __ATOMIC_RELAXED);
    if (frame)
        __atomic_fetch_add(is_cut ? &frame_at(frame)->cut_periods : &frame_at(frame)->periods,
                           periods, __ATOMIC_RELAXED);
}

uint32_t frames_launch_site(uint32_t region, uint32_t frame)
{
    static struct map sites = MAP_OF(uint32_t);
    if (!process_lock())
        return 0;
    uint32_t *known = map_put(&sites, (uint64_t)region << 32 | frame);
    struct journal_launch_site *site = known && !*known ? frames_append(sizeof *site) : NULL;
    if (site) {
        site->region = region;
        site->frame = frame;
        journal_publish(&site->record, RECORD_LAUNCH_SITE);
        *known = process_offset_of(site);
    }
    uint32_t offset = known ? *known : 0;
    process_unlock();
    return offset;
}

void frames_forget(void)
{
    if (!tree.chains && !tree.bytes && !tree.is_full)
        return; /* a store would copy the page */
    memory_release(tree.chains, CHAINS * sizeof *tree.chains);
    tree.chains = NULL;
    tree.chunk = NULL;
    tree.bytes = 0;
    tree.is_full = false;
}
