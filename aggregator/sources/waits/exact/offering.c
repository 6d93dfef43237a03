#include "sources/waits/exact/offering.h"

#include "journal/call_classes.h"
#include "sources/sites/tables.h"
#include "sources/waits/exact/offers.h"
#include "store/trace/exchanges.h"
#include "store/trace/reader.h"
#include "util/files.h"

#include <stdlib.h>

enum {
    BLOCK_EXCHANGES = 4096,
    BLOCK_EVENTS = 256,
};

/* Keys of different sorts. */
enum {
    KEY_OF_MESSAGE = 1,
    KEY_OF_COLLECTIVE,
    KEY_OF_SOURCE,
};

struct traced {
    struct offering *offering;
    const struct profile *profile;
    struct matched_rank rank;
    const struct exchange_tables *tables;
    struct table neighbours; /* by communicator, each once */
    struct exchange previous;
    int64_t previous_begin_ns; /* as the stream has it */
    int64_t ended_ns;          /* the latest end of a call before the present one */
};

static uint64_t mix(uint64_t hash, int64_t value)
{
    hash = (hash ^ (uint64_t)value) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

static const struct traced_communicator *communicator_of(const struct traced *traced,
                                                         const struct exchange *exchange)
{
    return table_row(&traced->tables->communicators, (size_t)exchange->communicator);
}

static uint64_t key_of(const struct traced *traced, const struct exchange *exchange, int sort)
{
    return mix(mix(mix(0, sort), communicator_of(traced, exchange)->id), exchange->number);
}

static void send_offer(const struct traced *traced, const struct offer *offer)
{
    const struct offering *offering = traced->offering;
    shuffle_send(offering->offers, (int)((uint32_t)offer->key % (uint32_t)offering->pairers),
                 offer);
}

static void offer_message(const struct traced *traced, const struct exchange *exchange,
                          struct offer offer)
{
    bool sends = exchange->kind == EXCHANGE_SEND;
    int64_t own = traced->rank.rank, peer = exchange->peer;
    if (peer == NOT_KNOWN || exchange->tag == NOT_KNOWN)
        return;
    offer.key = mix(key_of(traced, exchange, KEY_OF_MESSAGE), exchange->tag);
    offer.key = mix(offer.key, sends ? own << 32 | peer : peer << 32 | own);
    offer.role = sends                              ? OFFER_SEND
                 : exchange->kind == EXCHANGE_PROBE ? OFFER_PROBE
                                                    : OFFER_RECEIVE;
    bool got_message = !(exchange->flags & (EXCHANGE_FAILED | EXCHANGE_CUT | EXCHANGE_UNFINISHED));
    offer.bytes = sends || got_message ? exchange->bytes : NOT_KNOWN;
    offer.flags |= exchange->flags & EXCHANGE_SYNCHRONOUS ? OFFER_IS_SYNCHRONOUS : 0;
    send_offer(traced, &offer);
}

static int compare_neighbours(const void *first, const void *second)
{
    const struct traced_neighbour *a = first, *b = second;
    return a->communicator != b->communicator ? COMPARE(a->communicator, b->communicator)
                                              : COMPARE(a->rank, b->rank);
}

static bool are_one_neighbour(void *kept, const void *next)
{
    return !compare_neighbours(kept, next);
}

static size_t first_neighbour(const struct table *neighbours, int64_t communicator)
{
    const struct traced_neighbour *rows = neighbours->rows;
    size_t low = 0;
    for (size_t high = neighbours->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (rows[middle].communicator < communicator)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns how many answers it needs. */
static int64_t offer_to_neighbours(const struct traced *traced, const struct exchange *exchange,
                                   struct offer offer)
{
    uint64_t key = key_of(traced, exchange, KEY_OF_SOURCE);
    offer.key = mix(key, traced->rank.rank);
    offer.role = OFFER_SOURCE;
    send_offer(traced, &offer);

    const struct traced_neighbour *rows = traced->neighbours.rows;
    int64_t sources = 0;
    offer.role = OFFER_TARGET;
    for (size_t i = first_neighbour(&traced->neighbours, exchange->communicator);
         i < traced->neighbours.count && rows[i].communicator == exchange->communicator; i++) {
        if (rows[i].rank == traced->rank.rank)
            continue;
        offer.key = mix(key, rows[i].rank);
        send_offer(traced, &offer);
        sources++;
    }
    return sources;
}

/* Whether MPI's rules let it end before a member that it gets data from has entered. */
static bool may_leave(const struct exchange *exchange)
{
    if (exchange->class == CALL_BARRIER)
        return false;
    return exchange->flags & EXCHANGE_UNEVEN || (exchange->bytes <= 0 && exchange->received <= 0) ||
           exchange->class == CALL_FENCE || exchange->class == CALL_HANDLE;
}

static void offer_as_member(const struct traced *traced, const struct exchange *exchange,
                            struct offer offer)
{
    const struct traced_communicator *communicator = communicator_of(traced, exchange);
    bool is_between = communicator->remote_size > 0;
    offer.key = key_of(traced, exchange, KEY_OF_COLLECTIVE);
    offer.role = exchange->class == CALL_FROM_ROOT ? OFFER_FROM_ROOT
                 : exchange->class == CALL_TO_ROOT ? OFFER_TO_ROOT
                 : exchange->class == CALL_PREFIX  ? OFFER_UPWARDS
                                                   : OFFER_AMONG_ALL;
    offer.members =
        (uint32_t)communicator->size + (uint32_t)(is_between ? communicator->remote_size : 0);
    offer.position = (uint32_t)(is_between ? communicator->remote_leader : communicator->rank);
    offer.flags |= (is_between ? OFFER_BETWEEN_GROUPS : 0) |
                   (exchange->flags & EXCHANGE_IS_ROOT ? OFFER_IS_ROOT : 0);
    send_offer(traced, &offer);
    if (offer.role == OFFER_AMONG_ALL && !(offer.flags & ~OFFER_IS_ALONE) && offer.members > 1)
        clock_bounds_add_meeting(traced->offering->bounds,
                                 &(struct clock_meeting){traced->rank.clock, communicator->id,
                                                         exchange->number, offer.posted_ns,
                                                         offer.end_ns});
}

static int64_t time_away_ns(const struct traced *traced, const struct exchange *exchange,
                            int64_t begin_ns)
{
    int64_t posted_ns = exchange->posted.end_ns;
    int64_t left_ns = posted_ns > traced->ended_ns ? posted_ns : traced->ended_ns;
    bool has_polled = exchange->polled_from_ns < begin_ns;
    return left_ns < begin_ns && !has_polled ? begin_ns - left_ns : 0;
}

/* Returns how many answers it needs, for its call to be decided. */
static int64_t offer_exchange(const struct traced *traced, const struct exchange *exchange,
                              int64_t begin_ns, bool is_alone)
{
    unsigned flags = exchange->flags;
    bool never_waits = flags & (EXCHANGE_UNFINISHED | EXCHANGE_BUFFERED | EXCHANGE_STANDS_BY);
    struct offer offer = {.posted_ns = exchange->posted.begin_ns,
                          .begin_ns = begin_ns,
                          .end_ns = exchange->completed.end_ns,
                          .away_ns = time_away_ns(traced, exchange, begin_ns),
                          .exchange = traced->rank.exchanges,
                          .rank = (int32_t)traced->rank.rank,
                          .flags = (never_waits ? OFFER_NEVER_WAITS : 0) |
                                   (is_alone ? OFFER_IS_ALONE : 0) |
                                   (flags & EXCHANGE_CUT ? OFFER_IS_CUT : 0) |
                                   (flags & EXCHANGE_FAILED ? OFFER_MAY_LEAVE : 0)};
    if (flags & EXCHANGE_CANCELLED)
        return 0;
    if (exchange->number == NOT_KNOWN)
        return !never_waits;
    if (exchange->kind != EXCHANGE_COLLECTIVE) {
        offer_message(traced, exchange, offer);
        return !never_waits;
    }
    offer.bytes = exchange->bytes > exchange->received ? exchange->bytes : exchange->received;
    offer.flags |= may_leave(exchange) ? OFFER_MAY_LEAVE : 0;
    if (exchange->class == CALL_NEIGHBORS)
        return offer_to_neighbours(traced, exchange, offer);
    /* The members of another world are not in the step. */
    if (exchange->class != CALL_CONNECT)
        offer_as_member(traced, exchange, offer);
    return !never_waits;
}

static int32_t row_or_none(int32_t row, const struct table *table)
{
    return row >= 0 && (size_t)row < table->count ? row : NOT_KNOWN;
}

static bool are_of_two_calls(const struct exchange *previous, const struct exchange *exchange)
{
    return (exchange->flags | previous->flags) & EXCHANGE_UNFINISHED ||
           exchange->completed.begin_ns != previous->completed.begin_ns ||
           exchange->completed.end_ns != previous->completed.end_ns ||
           exchange->completed.tid != previous->completed.tid;
}

/* A loop of polls counts as one call, but from no earlier than keeps the stream in order. */
static int64_t begin_of_call(const struct traced *traced, const struct exchange *exchange)
{
    const struct exchange_call *call = &exchange->completed,
                               *previous = &traced->previous.completed;
    int64_t earliest_ns = previous->tid == call->tid ? previous->end_ns : traced->previous_begin_ns;
    int64_t begin_ns = exchange->spun_from_ns > earliest_ns ? exchange->spun_from_ns : earliest_ns;
    return begin_ns < call->begin_ns ? begin_ns : call->begin_ns;
}

static bool needs_all(const struct traced *traced, const struct exchange *exchange)
{
    int class = exchange->class;
    return exchange->kind == EXCHANGE_COLLECTIVE &&
           communicator_of(traced, exchange)->remote_size <= 0 && !may_leave(exchange) &&
           !(exchange->flags & (EXCHANGE_FAILED | EXCHANGE_CUT | EXCHANGE_UNFINISHED)) &&
           (class == CALL_BARRIER || class == CALL_COMBINE || class == CALL_ALL_TO_ALL ||
            (class == CALL_TO_ROOT && exchange->flags & EXCHANGE_IS_ROOT));
}

/* `next` is NULL if it is not at hand. */
static void take_exchange(struct traced *traced, const struct exchange *exchange,
                          const struct exchange *next, struct matched *row)
{
    const struct exchange_call *call = &exchange->completed;
    const struct profile *profile = traced->profile;
    bool starts = !traced->rank.exchanges || are_of_two_calls(&traced->previous, exchange);
    bool is_message = exchange->kind != EXCHANGE_COLLECTIVE;
    int64_t begin_ns = starts ? begin_of_call(traced, exchange) : traced->previous_begin_ns;
    if (starts && traced->previous.completed.end_ns > traced->ended_ns)
        traced->ended_ns = traced->previous.completed.end_ns;
    *row = (struct matched){
        .posted_ns = exchange->posted.begin_ns < begin_ns ? exchange->posted.begin_ns : begin_ns,
        .begin_ns = begin_ns,
        .end_ns = call->end_ns,
        .partner_posted_ns = NOT_KNOWN,
        .partner_exchange = NOT_KNOWN,
        .partner = NOT_KNOWN,
        .peer = is_message && exchange->peer < profile_launch(profile)->ranks ? exchange->peer
                                                                              : NOT_KNOWN,
        .polled_from_ns = exchange->polled_from_ns < begin_ns ? exchange->polled_from_ns : begin_ns,
        .unanswered = offer_exchange(traced, exchange, begin_ns,
                                     starts && next && are_of_two_calls(exchange, next)),
        .bytes = exchange->bytes,
        .communicator = exchange->communicator,
        .tag = is_message ? exchange->tag : (int32_t)(mix(0, exchange->number) & INT32_MAX),
        .node = row_or_none(call->node, &profile->tree),
        .site = row_or_none(call->site, sites_table(profile)),
        .posted_node = row_or_none(exchange->posted.node, &profile->tree),
        .thread = call->tid,
        .posted_thread = exchange->posted.tid,
        .kind = exchange->kind,
        .flags = (starts ? MATCHED_STARTS_CALL : 0) |
                 (needs_all(traced, exchange) ? MATCHED_NEEDS_ALL : 0) |
                 (exchange->flags & EXCHANGE_CUT ? MATCHED_IS_CUT : 0) |
                 (exchange->flags & EXCHANGE_UNFINISHED ? MATCHED_IS_UNFINISHED : 0)};
    if (starts && !(exchange->flags & EXCHANGE_UNFINISHED))
        row->call_ns = add_counts(call->end_ns - call->begin_ns,
                                  exchange->polled_ns > 0 ? exchange->polled_ns : 0);
    traced->previous = *exchange;
    traced->previous_begin_ns = begin_ns;
    traced->rank.exchanges++;
}

static void take_exchanges(struct traced *traced, struct exchange_reader *reader)
{
    struct offering *offering = traced->offering;
    struct exchange *exchanges = xreallocarray(NULL, BLOCK_EXCHANGES, sizeof *exchanges);
    struct matched *rows = xreallocarray(NULL, BLOCK_EXCHANGES, sizeof *rows);
    int64_t count = 0;
    while (!offering->has_failed && offering->conference->goes_on(offering->conference) &&
           (count = exchanges_read(reader, exchanges, BLOCK_EXCHANGES, &(struct error){{0}})) > 0) {
        for (int64_t i = 0; i < count; i++)
            take_exchange(traced, &exchanges[i], i + 1 < count ? &exchanges[i + 1] : NULL,
                          &rows[i]);
        offering->has_failed = file_write_at(offering->fd, rows, (size_t)count * sizeof *rows,
                                             (uint64_t)offering->rows * sizeof *rows) < 0 ||
                               shuffle_has_failed(offering->offers);
        offering->rows += count;
    }
    if (count < 0 && traced->previous_begin_ns < traced->rank.full_since_ns)
        traced->rank.full_since_ns = traced->previous_begin_ns;
    free(rows);
    free(exchanges);
}

/* Looks among the events from `first` to `end`, up to the first call that needs MPI to run. */
static bool find_init(const struct profile *profile, struct trace_reader *reader, int64_t first,
                      int64_t end, struct trace_event *init)
{
    struct trace_event events[BLOCK_EVENTS];
    for (; first < end; first += BLOCK_EVENTS) {
        size_t count = end - first < BLOCK_EVENTS ? (size_t)(end - first) : BLOCK_EVENTS;
        if (trace_read(reader, first, count, events, &(struct error){{0}}) < 0)
            return false;
        for (size_t i = 0; i < count; i++) {
            const struct tree_row *node = events[i].node < profile->tree.count
                                              ? table_row(&profile->tree, events[i].node)
                                              : NULL;
            if (node && node->key.kind == KIND_MPI) {
                *init = events[i];
                return call_meaning(node->key.name).class == CALL_INIT && !init->is_cut;
            }
        }
    }
    return false;
}

static void meet_in_init(const struct traced *traced, const char *path)
{
    struct table tracks = {.schema = &track_schema};
    struct trace_reader *reader =
        trace_open(path, traced->rank.rank, &tracks, &(struct error){{0}});
    struct trace_event init;
    int64_t first = 0;
    FOR_EACH_ROW (const struct track_row, track, &tracks) {
        if (track->kind == TRACK_THREAD &&
            find_init(traced->profile, reader, first, first + track->events, &init)) {
            clock_bounds_add_init(traced->offering->bounds, traced->rank.clock, init.begin_unix_ns,
                                  add_counts(init.begin_unix_ns, init.duration_ns));
            break;
        }
        first += track->events;
    }
    trace_close(reader);
    table_clear(&tracks);
}

static void offer_rank(struct profile *profile, const char *path, void *context)
{
    struct offering *offering = context;
    const struct rank_row *own = profile->ranks.rows;
    struct exchange_reader *reader =
        path ? exchanges_open(path, own->rank, &(struct error){{0}}) : NULL;
    struct traced traced = {offering, profile, .tables = reader ? exchanges_tables(reader) : NULL,
                            .neighbours.schema = &traced_neighbour_schema};
    if (traced.tables) {
        int64_t full_ns = traced.tables->extent.full_unix_ns;
        traced.rank = (struct matched_rank){.rank = own->rank,
                                            .member = offering->conference->crew->member,
                                            .first = offering->rows,
                                            .full_since_ns = full_ns < 0 ? INT64_MAX : full_ns,
                                            .clock = clock_of_trace(own)};
        table_copy(&traced.neighbours, &traced.tables->neighbours);
        table_fold(&traced.neighbours, compare_neighbours, are_one_neighbour);
        meet_in_init(&traced, path);
        take_exchanges(&traced, reader);
        table_append(offering->ranks, &traced.rank);
    }
    table_clear(&traced.neighbours);
    exchanges_close(reader);
}

bool offer_traces(struct offering *offering)
{
    static const char *const tables[] = {"tree", "call_sites", NULL};
    return offering->conference->read(offering->conference, tables, offer_rank, offering);
}
