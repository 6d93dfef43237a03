#include "export/otf2/partners.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    RECENT_CHANNELS = 4096,
    LEAST_STEPS_FOLDED = 1 << 16,
};

struct member {
    int64_t id, group; /* its communicator's, and what its group has in common */
    int64_t order, rank;
    const char *name;
    bool is_inter;
    /* Once settled. A communicator that the archive lacks is NOT_KNOWN. */
    int64_t communicator, place_in_group, members;
};

/* From `number` on, that many more ranks have the exchanges of a channel; once settled, that many
 * in all. A communicator's collectives are a channel whose other three figures are NOT_KNOWN. */
struct step {
    int64_t id;
    int32_t from, to, tag, ranks;
    int64_t number;
};

struct partners {
    struct table members, steps;
    size_t steps_folded;
    size_t recent[RECENT_CHANNELS]; /* the step, plus one, at which a channel's latest run ends */
    struct table communicators;
    uint64_t *places;
    /* The rank in hand. */
    int64_t rank;
    const struct exchange_tables *tables;
};

static const struct column member_columns[] = {TEXT_COLUMN(struct member, name)};
static const struct schema member_schema = SCHEMA_OF(struct member, member_columns),
                           step_schema = {.row_size = sizeof(struct step)},
                           communicator_schema = {.row_size = sizeof(struct archive_communicator)};

struct partners *partners_create(void)
{
    struct partners *partners = xcalloc(1, sizeof *partners);
    partners->members.schema = &member_schema;
    partners->steps.schema = &step_schema;
    partners->communicators.schema = &communicator_schema;
    return partners;
}

void partners_destroy(struct partners *partners)
{
    table_clear(&partners->members);
    table_clear(&partners->steps);
    table_clear(&partners->communicators);
    free(partners->places);
    free(partners);
}

void partners_choose_rank(struct partners *partners, int64_t rank,
                          const struct exchange_tables *tables)
{
    partners->rank = rank;
    partners->tables = tables;
}

void partners_add_rank(struct partners *partners, int64_t rank,
                       const struct exchange_tables *tables)
{
    partners_choose_rank(partners, rank, tables);
    FOR_EACH_ROW (const struct traced_communicator, row, &tables->communicators)
        if (!strstr(row->name, "_Win_")) /* a window is no communicator */
            table_append(&partners->members,
                         &(struct member){row->id, row->remote_leader, row->rank, rank, row->name,
                                          row->remote_size > 0});
}

static int64_t id_of(const struct partners *partners, const struct exchange *exchange)
{
    const struct traced_communicator *communicators = partners->tables->communicators.rows;
    return communicators[exchange->communicator].id;
}

static struct step step_of(const struct partners *partners, const struct exchange *exchange)
{
    int32_t own = (int32_t)partners->rank, peer = exchange->peer;
    int64_t id = id_of(partners, exchange);
    if (exchange->kind == EXCHANGE_COLLECTIVE)
        return (struct step){id, NOT_KNOWN, NOT_KNOWN, NOT_KNOWN, 0, exchange->number};
    bool sends = exchange->kind == EXCHANGE_SEND;
    return (struct step){id, sends ? own : peer, sends ? peer : own, exchange->tag,
                         0,  exchange->number};
}

static int compare_channels(const struct step *a, const struct step *b)
{
    return a->id != b->id       ? COMPARE(a->id, b->id)
           : a->from != b->from ? COMPARE(a->from, b->from)
           : a->to != b->to     ? COMPARE(a->to, b->to)
                                : COMPARE(a->tag, b->tag);
}

static int compare_steps(const void *first, const void *second)
{
    const struct step *a = first, *b = second;
    int order = compare_channels(a, b);
    return order ? order : COMPARE(a->number, b->number);
}

static void fold_steps(struct partners *partners)
{
    table_sort(&partners->steps, compare_steps);
    struct step *kept = partners->steps.rows;
    size_t count = 0;
    FOR_EACH_ROW (const struct step, step, &partners->steps) {
        if (!count || compare_steps(&kept[count - 1], step) != 0)
            kept[count++] = *step;
        else if (!(kept[count - 1].ranks += step->ranks))
            count--;
    }
    partners->steps.count = partners->steps_folded = count;
    memset(partners->recent, 0, sizeof partners->recent);
}

/* A send whose request was freed has still gone out. */
static bool has_taken_place(const struct exchange *exchange)
{
    bool has_left = exchange->kind == EXCHANGE_SEND && exchange->flags & EXCHANGE_NONBLOCKING;
    return exchange->number != NOT_KNOWN && exchange->number < INT64_MAX &&
           exchange->posted.node != NOT_KNOWN && exchange->completed.node != NOT_KNOWN &&
           (has_left || !(exchange->flags & (EXCHANGE_CUT | EXCHANGE_UNFINISHED)));
}

void partners_add(struct partners *partners, const struct exchange *exchange)
{
    if (exchange->kind == EXCHANGE_PROBE || !has_taken_place(exchange))
        return;
    struct step step = step_of(partners, exchange);
    uint64_t hash = (uint64_t)step.id + (uint32_t)step.from * UINT64_C(0x1000193) +
                    (uint32_t)step.to * UINT64_C(0x100000001b3) + (uint32_t)step.tag;
    size_t *recent =
        &partners->recent[(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32) % RECENT_CHANNELS];
    struct step *end = *recent ? table_row(&partners->steps, *recent - 1) : NULL;
    if (end && compare_steps(end, &step) == 0) {
        end->number++;
        return;
    }
    step.ranks = 1;
    table_append(&partners->steps, &step);
    step.ranks = -1;
    step.number++;
    table_append(&partners->steps, &step);
    *recent = partners->steps.count;
    if (partners->steps.count > 2 * partners->steps_folded + LEAST_STEPS_FOLDED)
        fold_steps(partners);
}

static bool is_world(const struct member *member)
{
    return strcmp(member->name, "MPI_COMM_WORLD") == 0;
}

static int compare_in_groups(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    if (a->id != b->id)
        return is_world(a) != is_world(b) ? COMPARE(is_world(b), is_world(a))
                                          : COMPARE(a->id, b->id);
    return a->group != b->group   ? COMPARE(a->group, b->group)
           : a->order != b->order ? COMPARE(a->order, b->order)
                                  : COMPARE(a->rank, b->rank);
}

static int compare_by_rank(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->rank, b->rank);
}

/* An intercommunicator is left out unless the archive has ranks of both its groups. */
static void add_communicator(struct partners *partners, struct member *members, size_t count,
                             uint64_t *places)
{
    size_t size = 0;
    while (size < count && members[size].group == members->group)
        size++;
    bool is_whole = members->is_inter == (size < count);
    for (size_t i = 0; i < count; i++) {
        members[i].communicator = is_whole ? (int64_t)partners->communicators.count : NOT_KNOWN;
        members[i].place_in_group = (int64_t)(i < size ? i : i - size);
        members[i].members = (int64_t)count;
    }
    if (is_whole)
        table_append(&partners->communicators,
                     &(struct archive_communicator){members->name, places, (uint32_t)size,
                                                    (uint32_t)(count - size)});
}

void partners_settle(struct partners *partners, const int64_t *places)
{
    table_sort(&partners->members, compare_in_groups);
    struct member *members = partners->members.rows;
    size_t count = partners->members.count;
    partners->places = xcalloc(count, sizeof *partners->places);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && members[end].id == members[first].id; end++)
            partners->places[end] = (uint64_t)places[members[end].rank];
        add_communicator(partners, members + first, end - first, partners->places + first);
    }
    table_sort(&partners->members, compare_by_rank);

    fold_steps(partners);
    int32_t ranks = 0; /* it is back at 0 after each channel */
    FOR_EACH_ROW (struct step, step, &partners->steps)
        step->ranks = ranks += step->ranks;
}

const struct archive_communicator *partners_communicators(const struct partners *partners,
                                                          size_t *count)
{
    *count = partners->communicators.count;
    return partners->communicators.rows;
}

static const struct member *find_member(const struct partners *partners, int64_t id, int64_t rank)
{
    return partners->members.count
               ? bsearch(&(struct member){.id = id, .rank = rank}, partners->members.rows,
                         partners->members.count, sizeof(struct member), compare_by_rank)
               : NULL;
}

static int64_t ranks_that_have(const struct partners *partners, struct step step)
{
    const struct step *steps = partners->steps.rows;
    size_t low = 0;
    for (size_t high = partners->steps.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_steps(&steps[middle], &step) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? steps[low - 1].ranks : 0;
}

static int32_t root_of(const struct exchange *exchange, const struct member *own,
                       const struct member *root)
{
    if (own->is_inter && exchange->flags & (EXCHANGE_IS_ROOT | EXCHANGE_STANDS_BY))
        return exchange->flags & EXCHANGE_IS_ROOT ? ARCHIVE_ROOT_IS_SELF : ARCHIVE_ROOT_IS_IN_GROUP;
    return root ? (int32_t)root->place_in_group : ARCHIVE_NO_ROOT;
}

enum partners_answer partners_find(const struct partners *partners, const struct exchange *exchange,
                                   struct archive_event *event)
{
    int64_t id = id_of(partners, exchange);
    const struct member *own = find_member(partners, id, partners->rank);
    const struct member *peer = find_member(partners, id, exchange->peer);
    bool is_collective = exchange->kind == EXCHANGE_COLLECTIVE;
    if (!own || own->communicator == NOT_KNOWN || (exchange->peer != NOT_KNOWN && !peer))
        return PARTNERS_OUTSIDE;
    event->subject = (uint32_t)own->communicator;
    event->peer = is_collective ? root_of(exchange, own, peer)
                  : peer        ? (int32_t)peer->place_in_group
                                : 0;
    return has_taken_place(exchange) && (is_collective || peer) &&
                   ranks_that_have(partners, step_of(partners, exchange)) ==
                       (is_collective ? own->members : 2)
               ? PARTNERS_FOUND
               : PARTNERS_LACKING;
}
