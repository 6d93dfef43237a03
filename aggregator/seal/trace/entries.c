#include "seal/trace/entries.h"

#include "core/stacks/records.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    ENTRY_ALIGN = 8
};

static const size_t entry_sizes[ENTRY_TYPES] = {
    [ENTRY_CALL] = sizeof(struct call_entry),
    [ENTRY_POLL] = sizeof(struct poll_entry),
    [ENTRY_MESSAGE] = sizeof(struct message_entry),
    [ENTRY_COLLECTIVE] = sizeof(struct collective_entry),
    [ENTRY_COMMUNICATOR] = sizeof(struct communicator_entry),
    [ENTRY_NEIGHBOUR] = sizeof(struct neighbour_entry),
};

union any_entry {
    struct poll_entry poll;
    struct collective_entry exchange;
    struct communicator_entry communicator;
    struct neighbour_entry neighbour;
};

struct reading {
    struct making *m;
    struct spooled_exchanges *all;
    /* For each ENTRY_ALIGN bytes of the trace: the row of the entry there, plus one, and above that
     * its type. */
    uint32_t *rows;
    int64_t latest_call; /* of the buffer in hand: a row, or NOT_KNOWN */
    int64_t latest_ns;
    struct call_entry open; /* that call, if it has no end */
};

#define ROW_BITS 28
_Static_assert(TRACE_MAX_BYTES / ENTRY_ALIGN < 1 << ROW_BITS, "a row leaves room for a type");

static void note_row(struct reading *r, uint32_t offset, enum entry_type type, size_t count)
{
    r->rows[offset / ENTRY_ALIGN] = (uint32_t)type << ROW_BITS | (uint32_t)count;
}

/* Returns the row plus one, or 0. */
static uint32_t row_at(const struct reading *r, uint32_t offset, enum entry_type type)
{
    uint32_t noted =
        offset / TRACE_BLOCK_BYTES < r->m->trace->blocks ? r->rows[offset / ENTRY_ALIGN] : 0;
    return noted >> ROW_BITS == type ? noted % (1 << ROW_BITS) : 0;
}

static void note_loss(struct reading *r, int64_t unix_ns)
{
    int64_t *full = &r->all->tables.extent.full_unix_ns;
    *full = *full == NOT_KNOWN || unix_ns < *full ? unix_ns : *full;
}

static bool note_damage(struct reading *r, int64_t unix_ns)
{
    r->m->trace->damaged = true;
    note_loss(r, unix_ns);
    return false;
}

/* Running out of memory must not end the command: other ranks are waiting. */
static void *add_row(struct reading *r, struct table *table)
{
    if (table->count == table->capacity) {
        size_t capacity = table->capacity + table->capacity / 2 + 256;
        void *rows = reallocarray(table->rows, capacity, table->schema->row_size);
        if (!rows) {
            r->m->rank->unsealed++;
            note_loss(r, r->latest_ns);
            return NULL;
        }
        table->rows = rows;
        table->capacity = capacity;
    }
    return table_row(table, table->count++);
}

static void find_place(struct making *m, uint32_t place, int64_t end, struct exchange_call *call)
{
    const struct journal_call_site *site = journal_record_at(m->journal, place, RECORD_CALL_SITE);
    uint32_t node = site ? site->node : place;
    call->node = NOT_KNOWN;
    call->site = 0;
    if (!place || !tracks_have_record(m, node, RECORD_NODE))
        return;
    uint32_t record = tracks_record_of_visit(m, node, end);
    call->node = (int32_t)(m->process->tree_rows[record / JOURNAL_ALIGN] - 1);
    call->site = (int32_t)m->process->site_numbers[place / JOURNAL_ALIGN];
}

static bool add_polls(struct reading *r, const struct poll_entry *entry, struct spooled_call *call)
{
    struct spooled_polls *polls = add_row(r, &r->all->polls);
    if (!polls)
        return false;
    int64_t begin = call->call.begin_ns;
    int64_t spun = time_map_unix_ns(&r->m->times, entry->spun_from, true);
    int64_t from = time_map_unix_ns(&r->m->times, entry->polled_from, true);
    double polled = sealed_seconds(r->m->process, (double)entry->polled) * 1e9;
    from = from < begin ? from : begin;
    *polls = (struct spooled_polls){
        spun < begin ? spun : begin,
        polled < (double)(begin - from) ? (int64_t)polled : begin - from, from};
    call->polls = (int32_t)r->all->polls.count - 1;
    return true;
}

static bool add_call(struct reading *r, const struct poll_entry *entry, uint32_t offset)
{
    struct making *m = r->m;
    struct spooled_call *call = add_row(r, &r->all->calls);
    if (!call)
        return false;
    int64_t begin = entry->call.begin, end = entry->call.end, lost = m->trace->header.lost_pause;
    /* A call that is not recorded may lie in a pause, and so before all that follows that. */
    int64_t begin_ns = time_map_unix_ns(&m->times, begin, entry->call.place != 0);
    int64_t end_ns = end ? time_map_unix_ns(&m->times, end, false) : 0;
    begin_ns = begin_ns > r->latest_ns ? begin_ns : r->latest_ns;
    *call = (struct spooled_call){
        {begin_ns, end_ns > begin_ns ? end_ns : begin_ns,
         .tid = (int32_t)(entry->call.type_and_tid >> ENTRY_TYPE_BITS)},
        NOT_KNOWN,
        lost && (begin >= lost || end > lost) ? CALL_UNTIMED
        : end                                 ? CALL_RETURNED
                                              : CALL_ABANDONED,
    };
    find_place(m, entry->call.place, end ? end : begin, &call->call);
    note_row(r, offset, ENTRY_CALL, r->all->calls.count);
    r->latest_call = (int64_t)r->all->calls.count - 1;
    r->latest_ns = begin_ns;
    r->open = call->fate == CALL_ABANDONED ? entry->call : (struct call_entry){0};
    return (uint8_t)entry->call.type_and_tid != ENTRY_POLL || add_polls(r, entry, call);
}

/* A buffer's last call has no end if the process ended in it, and then the journal has it open. */
static void cut_open_call(struct reading *r)
{
    struct making *m = r->m;
    uint32_t place = r->open.place;
    const struct journal_node *node = journal_record_at(m->journal, place, RECORD_NODE);
    if (!node || node->ticks >= 0 || node->entered < r->open.begin)
        return;
    const struct journal_call_site *site;
    for (uint32_t at = 0; (site = journal_next(m->journal, &at, RECORD_CALL_SITE));)
        if (site->node == r->open.place && site->ticks < 0)
            place = at;
    struct spooled_call *call = table_row(&r->all->calls, (size_t)r->latest_call);
    int64_t begin_ns = time_map_unix_ns(&m->times, node->entered, true);
    call->fate = CALL_CUT;
    call->call.begin_ns = begin_ns > r->latest_ns ? begin_ns : r->latest_ns;
    call->call.end_ns = m->end_unix_ns > call->call.begin_ns ? m->end_unix_ns : call->call.begin_ns;
    find_place(m, place, NOT_KNOWN, &call->call);
}

static bool add_exchange(struct reading *r, const struct collective_entry *entry, uint32_t offset)
{
    bool is_collective = entry->message.type == ENTRY_COLLECTIVE;
    if (r->latest_call == NOT_KNOWN || is_collective != (entry->message.kind == TRACED_COLLECTIVE))
        return note_damage(r, r->latest_ns);
    struct spooled_exchange *exchange = add_row(r, &r->all->exchanges);
    if (!exchange)
        return false;
    *exchange = (struct spooled_exchange){entry->message, NOT_KNOWN, 0, (uint32_t)r->latest_call};
    if (is_collective) {
        exchange->number = entry->number > INT64_MAX ? NOT_KNOWN : (int64_t)entry->number;
        exchange->received = entry->received > INT64_MAX ? NOT_KNOWN : (int64_t)entry->received;
    }
    note_row(r, offset, ENTRY_MESSAGE, r->all->exchanges.count);
    return true;
}

static bool add_communicator(struct reading *r, struct communicator_entry *entry, uint32_t offset)
{
    if (entry->id > INT64_MAX || entry->rank < 0 || entry->rank >= entry->size ||
        entry->remote_size < 0)
        return note_damage(r, r->latest_ns);
    entry->name[strspn(entry->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_ ")] =
        '\0';
    table_append(&r->all->tables.communicators,
                 &(struct traced_communicator){
                     (int64_t)entry->id, entry->name, entry->size, entry->rank, entry->remote_size,
                     entry->remote_leader < 0 ? NOT_KNOWN : entry->remote_leader});
    note_row(r, offset, ENTRY_COMMUNICATOR, r->all->tables.communicators.count);
    return true;
}

static bool add_entry(struct reading *r, enum entry_type type, union any_entry *entry,
                      uint32_t offset)
{
    if (type == ENTRY_CALL || type == ENTRY_POLL)
        return add_call(r, &entry->poll, offset);
    if (type == ENTRY_MESSAGE || type == ENTRY_COLLECTIVE)
        return add_exchange(r, &entry->exchange, offset);
    if (type == ENTRY_COMMUNICATOR) {
        entry->communicator.name[sizeof entry->communicator.name - 1] = '\0';
        return add_communicator(r, &entry->communicator, offset);
    }
    table_append(
        &r->all->tables.neighbours,
        &(struct traced_neighbour){entry->neighbour.communicator,
                                   entry->neighbour.rank < 0 ? NOT_KNOWN : entry->neighbour.rank});
    return true;
}

static bool read_block(struct reading *r, const struct trace_block *block, uint32_t index)
{
    const uint8_t *bytes = (const uint8_t *)block;
    for (size_t at = offsetof(struct trace_block, slots); at < sizeof *block && bytes[at];) {
        enum entry_type type = bytes[at];
        union any_entry entry;
        if (type >= ENTRY_TYPES || entry_sizes[type] > sizeof *block - at)
            return note_damage(r, r->latest_ns);
        memcpy(&entry, bytes + at, entry_sizes[type]);
        if (!add_entry(r, type, &entry, index * TRACE_BLOCK_BYTES + (uint32_t)at))
            return false;
        at += entry_sizes[type];
    }
    return true;
}

static void read_buffer(struct reading *r, struct spooled_buffer *buffer)
{
    r->latest_call = NOT_KNOWN;
    r->latest_ns = 0;
    r->open = (struct call_entry){0};
    for (uint32_t index; (index = buffer->next);) {
        const struct trace_slot *slots;
        spooled_buffer_next(buffer, &slots);
        if (slots != buffer->block.slots) {
            note_damage(r, r->latest_ns);
            return;
        }
        if (!read_block(r, &buffer->block, index))
            return;
    }
    cut_open_call(r);
}

/* Two threads may each have described a communicator. `first` gets the first row with each's id. */
static void find_namesakes(const struct table *communicators, uint32_t *first)
{
    struct pair *ids = xcalloc(communicators->count, sizeof *ids);
    for (size_t i = 0; i < communicators->count; i++)
        ids[i] = (struct pair){((const struct traced_communicator *)communicators->rows)[i].id,
                               (int64_t)i};
    qsort(ids, communicators->count, sizeof *ids, pair_compare);
    for (size_t i = 0; i < communicators->count; i++)
        first[ids[i].second] = i && ids[i].first == ids[i - 1].first ? first[ids[i - 1].second]
                                                                     : (uint32_t)ids[i].second;
    free(ids);
}

/* Returns the new row of each communicator, in an array to be freed. */
static uint32_t *join_namesakes(struct table *communicators)
{
    uint32_t *rows = xcalloc(communicators->count, sizeof *rows);
    struct table joined = {communicators->schema};
    find_namesakes(communicators, rows);
    for (size_t i = 0; i < communicators->count; i++) {
        bool is_first = rows[i] == i;
        rows[i] = is_first ? (uint32_t)joined.count : rows[rows[i]];
        if (is_first)
            table_append(&joined, table_row(communicators, i));
    }
    table_clear(communicators);
    *communicators = joined;
    return rows;
}

/* Turns offsets into rows. */
static void link_entries(struct reading *r)
{
    struct spooled_exchanges *all = r->all;
    uint32_t *communicators = join_namesakes(&all->tables.communicators);
    FOR_EACH_ROW (struct spooled_exchange, exchange, &all->exchanges) {
        struct message_entry *entry = &exchange->entry;
        uint32_t communicator = row_at(r, entry->communicator, ENTRY_COMMUNICATOR);
        entry->communicator = communicator ? communicators[communicator - 1] : UINT32_MAX;
        entry->completed_by = row_at(r, entry->completed_by, ENTRY_CALL);
        entry->link = row_at(r, entry->link, ENTRY_MESSAGE);
        if (!communicator)
            note_damage(r, spooled_call_at(all, exchange->posted_by)->call.begin_ns);
    }
    struct traced_neighbour *kept = all->tables.neighbours.rows;
    size_t count = 0;
    FOR_EACH_ROW (const struct traced_neighbour, neighbour, &all->tables.neighbours) {
        uint32_t communicator = row_at(r, (uint32_t)neighbour->communicator, ENTRY_COMMUNICATOR);
        if (communicator)
            kept[count++] =
                (struct traced_neighbour){communicators[communicator - 1], neighbour->rank};
    }
    all->tables.neighbours.count = count;
    free(communicators);
}

struct spooled_exchanges *entries_read(struct making *m)
{
    static const struct schema calls = {.row_size = sizeof(struct spooled_call)},
                               polls = {.row_size = sizeof(struct spooled_polls)},
                               exchanges = {.row_size = sizeof(struct spooled_exchange)};
    const struct trace_header *header = &m->trace->header;
    if (!header->exchange_buffer && !header->lost_exchange)
        return NULL;
    struct spooled_exchanges *all = xcalloc(1, sizeof *all);
    *all = (struct spooled_exchanges){{&calls}, {&polls}, {&exchanges}};
    exchange_tables_init(&all->tables);
    struct reading r = {m, all,
                        calloc(m->trace->blocks, TRACE_BLOCK_BYTES / ENTRY_ALIGN * sizeof *r.rows)};
    if (!r.rows) {
        m->rank->unsealed++;
        note_loss(&r, 0);
        return all;
    }
    if (header->lost_exchange) {
        m->rank->lacks_exchanges = true;
        note_loss(&r, time_map_unix_ns(&m->times, header->lost_exchange, false));
    }
    if (header->lost_pause)
        note_loss(&r, time_map_unix_ns(&m->times, header->lost_pause, false));
    struct spooled_buffer buffer;
    for (uint32_t block = header->exchange_buffer; block; block = buffer.head.older_thread) {
        if (spooled_buffer_open(&buffer, m->trace, block))
            read_buffer(&r, &buffer);
        else
            note_damage(&r, 0);
    }
    link_entries(&r);
    free(r.rows);
    return all;
}

void entries_destroy(struct spooled_exchanges *all)
{
    if (!all)
        return;
    table_clear(&all->calls);
    table_clear(&all->polls);
    table_clear(&all->exchanges);
    exchange_tables_clear(&all->tables);
    free(all);
}
