#include "export/otf2/points.h"

#include "store/trace/exchanges.h"
#include "util/alloc.h"

#include <stdlib.h>

enum {
    BLOCK_EXCHANGES = 512
};

struct finding {
    const struct table *tree;
    const struct partners *partners;
    const struct archive_library *library;
    struct table *points;
    struct point_counts *counts;
};

static void add_point(struct finding *f, const struct exchange *exchange, bool is_at_end,
                      enum archive_event_type type, struct archive_event event)
{
    event.type = (uint8_t)type;
    /* One that no call completed ends with the call that posted it. */
    bool is_later = is_at_end && !(exchange->flags & EXCHANGE_UNFINISHED);
    table_append(f->points, &(struct point){is_later ? exchange->completed : exchange->posted,
                                            is_at_end, exchange->number, event});
}

/* The same for a probe that takes a message and for the receive of that, and like no other's. */
static int64_t request_of_matched(const struct exchange *exchange)
{
    const int64_t parts[] = {exchange->communicator, exchange->peer, exchange->tag,
                             exchange->number};
    uint64_t hash = 0;
    for (size_t i = 0; i < LENGTH_OF(parts); i++)
        hash = (hash ^ hash >> 32 ^ (uint64_t)parts[i]) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return (int64_t)(hash >> 2 | UINT64_C(1) << 62);
}

/* The probe decides which message it is, so that counts as the posting of the receive. */
static void add_matched(struct finding *f, const struct exchange *exchange,
                        struct archive_event event)
{
    bool is_probe = exchange->kind == EXCHANGE_PROBE;
    event.request = request_of_matched(exchange);
    add_point(f, exchange, !is_probe, is_probe ? ARCHIVE_IRECV_REQUEST : ARCHIVE_IRECV, event);
}

static void add_message(struct finding *f, const struct exchange *exchange,
                        struct archive_event event)
{
    bool sends = exchange->kind == EXCHANGE_SEND;
    bool is_cancelled = exchange->flags & EXCHANGE_CANCELLED;
    f->counts->messages += sends && !is_cancelled;
    if (!(exchange->flags & EXCHANGE_NONBLOCKING)) {
        add_point(f, exchange, !sends, sends ? ARCHIVE_SEND : ARCHIVE_RECEIVE, event);
        return;
    }
    add_point(f, exchange, false, sends ? ARCHIVE_ISEND : ARCHIVE_IRECV_REQUEST, event);
    add_point(f, exchange, true,
              is_cancelled ? ARCHIVE_CANCELLED
              : sends      ? ARCHIVE_ISEND_COMPLETE
                           : ARCHIVE_IRECV,
              event);
}

static void add_collective(struct finding *f, const struct exchange *exchange,
                           struct archive_event event)
{
    bool blocks = !(exchange->flags & EXCHANGE_NONBLOCKING);
    f->counts->collectives++;
    add_point(f, exchange, false, blocks ? ARCHIVE_COLLECTIVE_BEGIN : ARCHIVE_COLLECTIVE_REQUEST,
              event);
    add_point(f, exchange, true, blocks ? ARCHIVE_COLLECTIVE_END : ARCHIVE_COLLECTIVE_COMPLETE,
              event);
}

static bool has_node(const struct finding *f, const struct exchange_call *call)
{
    return (size_t)call->node < f->tree->count;
}

static void add_exchange(struct finding *f, const struct exchange *exchange, int64_t request)
{
    bool is_collective = exchange->kind == EXCHANGE_COLLECTIVE;
    if ((exchange->kind == EXCHANGE_PROBE && !(exchange->flags & EXCHANGE_MATCHED)) ||
        (exchange->flags & EXCHANGE_FAILED && exchange->number == NOT_KNOWN))
        return;
    if (!has_node(f, &exchange->posted) || !has_node(f, &exchange->completed)) {
        f->counts->lacking++;
        return;
    }
    const struct tree_key *posting = table_row(f->tree, (size_t)exchange->posted.node);
    int operation = is_collective ? f->library->operation_of(posting->name, exchange->class) : 0;
    if (operation < 0)
        return;
    struct archive_event event = {.operation = (uint8_t)operation,
                                  .tag = exchange->tag,
                                  .bytes = exchange->bytes > 0 ? exchange->bytes : 0,
                                  .received = exchange->received > 0 ? exchange->received : 0,
                                  .request = request};
    enum partners_answer answer = partners_find(f->partners, exchange, &event);
    if (answer == PARTNERS_OUTSIDE)
        f->counts->outside++;
    else if (answer == PARTNERS_LACKING &&
             (is_collective || !(exchange->flags & EXCHANGE_CANCELLED)))
        f->counts->lacking++;
    else if (is_collective)
        add_collective(f, exchange, event);
    else if (exchange->flags & EXCHANGE_MATCHED)
        add_matched(f, exchange, event);
    else
        add_message(f, exchange, event);
}

static int compare_points(const void *first, const void *second)
{
    const struct point *a = first, *b = second;
    return a->call.tid != b->call.tid             ? COMPARE(a->call.tid, b->call.tid)
           : a->call.begin_ns != b->call.begin_ns ? COMPARE(a->call.begin_ns, b->call.begin_ns)
           : a->call.end_ns != b->call.end_ns     ? COMPARE(a->call.end_ns, b->call.end_ns)
           : a->call.node != b->call.node         ? COMPARE(a->call.node, b->call.node)
           : a->is_at_end != b->is_at_end         ? COMPARE(a->is_at_end, b->is_at_end)
           : a->number != b->number               ? COMPARE(a->number, b->number)
                                                  : COMPARE(a->event.request, b->event.request);
}

int points_read(const char *path, const struct profile *rank, struct partners *partners,
                const struct archive_library *library, struct table *points,
                struct point_counts *counts, struct error *error)
{
    static const struct schema point_schema = {.row_size = sizeof(struct point)};
    points->schema = &point_schema;
    int64_t number = ((const struct rank_row *)rank->ranks.rows)->rank;
    struct exchange_reader *reader = exchanges_open(path, number, error);
    if (!reader)
        return -1;
    const struct exchange_tables *tables = exchanges_tables(reader);
    counts->unrecorded_ranks += tables && exchanges_complete_until(&tables->extent) != INT64_MAX;
    partners_choose_rank(partners, number, tables);
    struct finding f = {&rank->tree, partners, library, points, counts};
    struct exchange *block = xcalloc(BLOCK_EXCHANGES, sizeof *block);
    int64_t count, request = 0;
    while ((count = exchanges_read(reader, block, BLOCK_EXCHANGES, error)) > 0)
        for (int64_t i = 0; i < count; i++)
            add_exchange(&f, &block[i], ++request);
    free(block);
    exchanges_close(reader);
    table_sort(points, compare_points);
    return count < 0 ? -1 : 0;
}
