#include "core/sums/sum.h"

#include "core/memory.h"
#include "core/sums/figures.h"
#include "journal/environment.h"

#include <string.h>

enum {
    PLACE_BYTES = LEAST_ITEM_BYTES, /* no two records or items begin within so many */
    LATE_NAME_SHARE = 128,
};

/* One child on its way in. */
struct addition {
    struct sum *sum;
    struct journal_header *child;
    uint32_t *places; /* for each PLACE_BYTES of the child: where that went in the sum */
};

static void *at_offset(const struct journal_header *header, uint32_t offset)
{
    return (char *)header + offset;
}

static uint32_t offset_of(const struct journal_header *header, const void *record)
{
    return (uint32_t)((const char *)record - (const char *)header);
}

/* Returns NULL at the end, or at a record whose size cannot be. */
static struct journal_record *record_from(const struct journal_header *header, uint32_t offset)
{
    struct journal_record *record = at_offset(header, offset);
    return offset + JOURNAL_ALIGN <= header->used && record->size &&
                   record->size % JOURNAL_ALIGN == 0 && record->size <= header->used - offset
               ? record
               : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares that name */
#define FOR_EACH_SOUND_RECORD(record, header)                                           \
    for (struct journal_record *record = record_from(header, sizeof *(header)); record; \
         record = record_from(header, offset_of(header, record) + record->size))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Returns NULL for one that was never finished. */
static void *item_in(struct journal_record *record, const struct record_rules *rules, size_t index)
{
    char *item = (char *)record + rules_item_offset(rules, index);
    bool is_there = !rules->items.count;
    for (size_t i = 0; i < rules->items.mark_bytes; i++)
        is_there |= item[rules->items.mark + i] != 0;
    return is_there ? item : NULL;
}

static uint32_t item_bytes(const struct journal_record *record, const struct record_rules *rules)
{
    return rules->items.count ? rules->items.bytes : record->size;
}

static size_t bytes_of(const struct field_rule *field, size_t size)
{
    return field->bytes ? field->bytes : size - field->offset;
}

static uint64_t key_of(const struct record_rules *rules, const char *item, size_t size)
{
    uint64_t key = (uint64_t)rules->type << 32 | size;
    FOR_EACH_FIELD (field, rules)
        if (field->rule <= RULE_SAME)
            key = hash_text(item + field->offset, bytes_of(field, size), key);
    return key;
}

static bool are_equal(const struct record_rules *rules, const char *a, const char *b, size_t size)
{
    FOR_EACH_FIELD (field, rules)
        if (field->rule <= RULE_SAME &&
            memcmp(a + field->offset, b + field->offset, bytes_of(field, size)) != 0)
            return false;
    return true;
}

/* Returns 0 if there is none. Missing one only costs a second record, which the sealer adds. */
static uint32_t find_equal(const struct sum *sum, const struct record_rules *rules,
                           const void *item, size_t size)
{
    const uint32_t *known = map_find(&sum->index, key_of(rules, item, size));
    return known && *known + size <= sum->header->used &&
                   are_equal(rules, at_offset(sum->header, *known), item, size)
               ? *known
               : 0;
}

static bool remember(struct sum *sum, const struct record_rules *rules, const void *item,
                     size_t size)
{
    uint32_t *known = map_put(&sum->index, key_of(rules, item, size));
    sum->widening += rules->has_endless_names;
    if (known)
        *known = offset_of(sum->header, item);
    return known;
}

void sum_start(struct journal_header *header, const struct journal_header *child)
{
    *header = *child;
    header->used = EMPTY_SUM_BYTES;
    header->features &= ~(uint32_t)FEATURE_TRACE;
    header->pause = header->end.monotonic_ns = 0;
    header->mpi_begin = header->mpi_end = child->mpi_begin ? child->start_ticks : 0;
    header->sample_periods = header->sample_bytes = header->unsampled_threads = 0;
    header->identity.is_first = header->processes = header->holds_lock = header->fate = 0;
    memset(header->gaps, 0, sizeof header->gaps);
    memset(header->absences, 0, sizeof header->absences);
    sum_record(header)->record = (struct journal_record){JOURNAL_ALIGN, RECORD_SUM};
}

/* Types may share one. That costs at most a new chunk for each of a child's. */
static uint32_t *latest_chunk(struct sum *sum, unsigned type)
{
    return &sum->chunks[type % (sizeof sum->chunks / sizeof *sum->chunks)];
}

bool sum_open(struct sum *sum, struct journal_header *header, uint32_t capacity)
{
    *sum = (struct sum){header, capacity, capacity, MAP_OF(uint32_t)};
    uint32_t end = 0;
    bool has_memory = true;
    FOR_EACH_SOUND_RECORD(record, header)
    {
        const struct record_rules *rules = rules_for(record);
        for (size_t i = 0; rules && i < rules_item_count(rules); i++) {
            const void *item = item_in(record, rules, i);
            has_memory &= !item || remember(sum, rules, item, item_bytes(record, rules));
        }
        if (rules && rules->items.count)
            *latest_chunk(sum, rules->type) = offset_of(header, record);
        end = offset_of(header, record) + record->size;
    }
    return has_memory && end == header->used && sum_record(header)->record.type == RECORD_SUM;
}

void sum_close(struct sum *sum)
{
    struct map *map = &sum->index;
    memory_release(map->slots, (map->mask + (size_t)1) * map->slot_words * sizeof *map->slots);
}

static void *append(struct sum *sum, uint32_t size)
{
    void *record = at_offset(sum->header, sum->header->used);
    sum->header->used += size;
    return record;
}

static void *append_item(struct sum *sum, const struct record_rules *rules)
{
    uint32_t *latest = latest_chunk(sum, rules->type);
    struct journal_chunk *chunk = at_offset(sum->header, *latest);
    if (!*latest || chunk->record.type != rules->type || chunk->taken >= rules->items.count) {
        size_t bytes = rules_item_offset(rules, rules->items.count);
        uint32_t size = (uint32_t)((bytes + JOURNAL_ALIGN - 1) / JOURNAL_ALIGN * JOURNAL_ALIGN);
        chunk = append(sum, size);
        chunk->record = (struct journal_record){size, rules->type};
        *latest = offset_of(sum->header, chunk);
    }
    return (char *)chunk + rules_item_offset(rules, chunk->taken++);
}

static void translate_references(const struct addition *a, const struct record_rules *rules,
                                 char *item)
{
    FOR_EACH_FIELD (field, rules) {
        uint32_t *references = (uint32_t *)(item + field->offset);
        for (size_t i = 0; field->rule == RULE_REFERS && i < field->bytes / sizeof *references; i++)
            references[i] =
                references[i] < a->child->used ? a->places[references[i] / PLACE_BYTES] : 0;
    }
}

static int64_t bounded(double value)
{
    return value > 0 ? (int64_t)(value < 0x1p61 ? value : 0x1p61) : 0;
}

/* Children that each invent names must not make the sum grow without end. A new name is let in each
 * time that a small share of their time has passed, so its chance is in proportion to its time. */
static bool is_one_name_too_many(const struct sum *sum, const struct journal_node *node)
{
    struct journal_sum *totals = sum_record(sum->header);
    if (sum->header->used < sum->crowded_from || node->kind != NODE_REGION)
        return false;
    totals->crowded_ticks = bounded((double)totals->crowded_ticks + (double)node->ticks);
    totals->waiting_ticks = bounded((double)totals->waiting_ticks + (double)node->ticks);
    if (totals->waiting_ticks <= totals->crowded_ticks / LATE_NAME_SHARE)
        return true;
    totals->waiting_ticks = 0;
    return false;
}

static void add_item(const struct addition *a, const struct record_rules *rules, void *item,
                     uint32_t size)
{
    struct sum *sum = a->sum;
    uint32_t *place = &a->places[offset_of(a->child, item) / PLACE_BYTES];
    struct {
        struct journal_node node;
        char name[JOURNAL_ALIGN];
    } folded = {.name = FOLDED_REGIONS};
    translate_references(a, rules, item);
    *place = find_equal(sum, rules, item, size);
    while (!*place && rules->has_endless_names &&
           rules_owner(rules->type)->widen(item, sum->header, sum->widening))
        *place = find_equal(sum, rules, item, size);
    if (!*place && rules->type == RECORD_NODE && is_one_name_too_many(sum, item)) {
        folded.node = *(struct journal_node *)item;
        folded.node.has_symbol = false;
        folded.node.record.size = size = sizeof folded;
        item = &folded;
        *place = find_equal(sum, rules, item, size);
    }
    if (*place) {
        figures_add(rules, at_offset(sum->header, *place), item);
        return;
    }
    void *copy =
        memcpy(rules->items.count ? append_item(sum, rules) : append(sum, size), item, size);
    *place = offset_of(sum->header, copy);
    remember(sum, rules, copy, size);
}

static bool is_only_for_its_writer(const struct journal_record *record)
{
    return record->type == RECORD_UNFINISHED || record->type == RECORD_LAUNCH_SITE;
}

static bool settle_records(struct journal_header *child, int64_t end_ticks)
{
    uint32_t end = sizeof *child, threads = 0;
    FOR_EACH_SOUND_RECORD(record, child)
    {
        if (!figures_settle(record, end_ticks) && !is_only_for_its_writer(record))
            return false;
        if (record->type == RECORD_THREAD) /* odd, so that it is no node's offset */
            ((struct journal_thread *)record)->current = 2 * threads++ + 1;
        end += record->size;
    }
    return end == child->used;
}

/* Items refer to records that are newer than their chunks, and some records refer to items. */
static void add_records(const struct addition *a)
{
    for (int pass = 0; pass < 3; pass++) {
        FOR_EACH_SOUND_RECORD(record, a->child)
        {
            const struct record_rules *rules = rules_for(record);
            if (!rules || pass != (rules->refers_to_items ? 2 : rules->items.count != 0))
                continue;
            for (size_t i = 0; i < rules_item_count(rules); i++)
                if (item_in(record, rules, i))
                    add_item(a, rules, item_in(record, rules, i), item_bytes(record, rules));
        }
    }
}

/* In recorded time. With no ending, that is the last call that it began. */
static int64_t end_ticks_of(struct journal_header *child, double ticks_per_ns)
{
    double start = (double)child->start_ticks, start_ns = (double)child->start_monotonic_ns;
    double last = start, paused = child->pause > 0 ? (double)child->pause : 0;
    FOR_EACH_SOUND_RECORD(record, child)
    {
        const struct journal_node *node = (const void *)record;
        if (record->type == RECORD_NODE && (double)node->entered + paused > last)
            last = (double)node->entered + paused;
    }
    if (child->end.how == ENDING_UNKNOWN)
        child->end.monotonic_ns = bounded(start_ns + (last - start) / ticks_per_ns);
    else
        last = start + ((double)child->end.monotonic_ns - start_ns) * ticks_per_ns;
    return bounded(child->pause < 0 ? -(double)child->pause : last - paused);
}

static void raise_to(int64_t *most, int64_t value)
{
    *most = value > *most ? value : *most;
}

static void add_gaps(struct journal_header *sum, const struct journal_header *child)
{
    for (int gap = 0; gap < HEADER_GAPS; gap++) {
        if (!sum->gaps[gap])
            memcpy(sum->gap_examples[gap], child->gap_examples[gap], sizeof *sum->gap_examples);
        sum->gaps[gap] += child->gaps[gap];
    }
    for (int why = 0; why < MOST_ABSENCES; why++)
        sum->absences[why] += child->absences[why];
    sum->was_refused |= child->was_refused;
    sum->unsampled_threads += child->unsampled_threads;
    sum_record(sum)->untraced += (child->features & FEATURE_TRACE) != 0;
}

static void add_times(struct journal_header *sum, const struct journal_header *child, int64_t end)
{
    struct journal_sum *totals = sum_record(sum);
    int64_t lived_ns = bounded((double)child->end.monotonic_ns - (double)child->start_monotonic_ns);
    if (lived_ns >= totals->longest_ns) {
        totals->longest_ns = lived_ns;
        memcpy(sum->command, child->command, sizeof sum->command);
    }
    if (child->start_monotonic_ns < sum->start_monotonic_ns) {
        sum->start_monotonic_ns = child->start_monotonic_ns;
        sum->start_ticks = child->start_ticks;
        sum->start_unix_ns = child->start_unix_ns;
    }
    if (child->end.monotonic_ns >= sum->end.monotonic_ns) {
        sum->end = child->end;
        sum->pid = child->pid;
    }
    if (child->mpi_begin)
        sum->mpi_end =
            bounded((double)sum->mpi_end) +
            bounded((double)(child->mpi_end ? child->mpi_end : end) - (double)child->mpi_begin);
}

/* As the sealer takes a rank's: a parent's figures include those of its children. */
static void add_resources(struct journal_resources *sum, const struct journal_resources *child)
{
    raise_to(&sum->user_us, child->user_us);
    raise_to(&sum->system_us, child->system_us);
    raise_to(&sum->peak_memory_bytes, child->peak_memory_bytes);
    raise_to(&sum->read_bytes, child->read_bytes);
    raise_to(&sum->written_bytes, child->written_bytes);
}

bool sum_add(struct sum *sum, struct journal_header *child, double ticks_per_ns)
{
    struct journal_header *header = sum->header;
    if ((uint64_t)header->used + child->used + SUM_SLACK > sum->capacity)
        return false;
    bool is_recording = header->used > EMPTY_SUM_BYTES ? journal_has_recorded(header) : false;
    int64_t end = end_ticks_of(child, ticks_per_ns);
    if (!settle_records(child, end))
        return false;
    uint32_t *places = at_offset(child, child->used);
    memset(places, 0, sum_scratch_bytes(child->used) - child->used);
    add_records(&(struct addition){sum, child, places});
    add_gaps(header, child);
    add_times(header, child, end);
    add_resources(&header->resources, &child->resources);
    header->is_plain &= child->is_plain;
    header->processes++;
    header->sample_periods += child->sample_periods;
    /* Only what journal_has_recorded and the sealer ask of it is kept true. */
    header->sample_bytes = !is_recording && !journal_has_recorded(child)
                               ? header->used - (uint32_t)sizeof *header
                               : (header->sample_bytes || child->sample_bytes) * JOURNAL_ALIGN;
    return true;
}
