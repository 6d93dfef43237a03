/* Traced ranks with known answers. A script moves each rank's own time on, and a call ends once its
 * partners have entered and the data have moved. So a script must post both sides of a message
 * before it completes one that needs the other. It needs no cmocka. */
#ifndef WAITS_SIMULATED_H
#define WAITS_SIMULATED_H

#include "journal/call_classes.h"
#include "sources/sites/tables.h"
#include "store/folder.h"
#include "store/trace/exchanges.h"
#include "store/trace/writer.h"

#include <stdlib.h>
#include <string.h>

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SIM_START_NS INT64_C(1800000000000000000)
#define SIM_INIT_NS (10 * MS)
#define SIM_POST_NS INT64_C(200) /* that a call takes which waits for nothing */
#define SIM_LAUNCH "simulated"

#define SIM_REQUIRE(condition) \
    ((condition) ? (void)0     \
                 : (fprintf(stderr, "simulated.h:%d: %s\n", __LINE__, #condition), abort()))

/* One of a rank's sides. */
struct sim_request {
    int rank;
    int64_t side;
};

struct sim_side {
    struct exchange exchange;
    struct sim_request other; /* of a message; its rank is NOT_KNOWN until that has been posted */
    int64_t instance;         /* of a collective */
};

struct sim_channel {
    int communicator, peer, tag;
    struct table sides; /* the numbers of the sends, or of the receives, in the order of posting */
    bool sends;
};

struct sim_rank {
    int64_t now_ns;
    struct profile profile;
    struct table sides, channels, events;
    struct table completed; /* the numbers of its sides, in the order of its stream */
    struct exchange_tables tables;
    int64_t open_events[8]; /* of the regions that it is in */
    int depth;
    /* A test may set these before it writes the files. */
    int node;         /* ranks of one node have one clock */
    int64_t shift_ns; /* of that clock */
    int64_t full_ns;  /* no exchange is written that ended later; 0 for all */
    bool is_missing, is_untraced, was_killed;
};

struct sim_communicator {
    int *members; /* world ranks */
    int size;
    int first_group; /* of an intercommunicator: how many members that has; else 0 */
    int64_t collectives;
};

struct sim_instance {
    int communicator;
    int64_t *sides; /* of each member */
};

struct simulation {
    int size;
    struct sim_rank *ranks;
    struct table communicators, instances;
    /* A script may change these as it goes. */
    int communicator; /* 0 is the world */
    int64_t transfer_ns, bytes;
};

static const struct schema sim_numbers = {.row_size = sizeof(int64_t)},
                           sim_sides = {.row_size = sizeof(struct sim_side)},
                           sim_channels = {.row_size = sizeof(struct sim_channel)},
                           sim_events = {.row_size = sizeof(struct trace_event)},
                           sim_communicators = {.row_size = sizeof(struct sim_communicator)},
                           sim_instances = {.row_size = sizeof(struct sim_instance)};

static inline struct sim_side *sim_side(const struct simulation *sim, struct sim_request request)
{
    return table_row(&sim->ranks[request.rank].sides, (size_t)request.side);
}

static inline struct sim_communicator *sim_communicator(const struct simulation *sim, int number)
{
    return table_row(&sim->communicators, (size_t)number);
}

static inline int sim_position(const struct sim_communicator *communicator, int rank)
{
    for (int i = rank < communicator->size && communicator->members[rank] == rank ? rank : 0;
         i < communicator->size; i++)
        if (communicator->members[i] == rank)
            return i;
    return NOT_KNOWN;
}

/* Returns its number. Each member's neighbours are those before and after it, in a ring. */
static inline int sim_add_communicator(struct simulation *sim, const int *members, int size,
                                       int first_group)
{
    struct sim_communicator made = {xcalloc((size_t)size, sizeof(int)), size, first_group};
    for (int i = 0; i < size; i++)
        made.members[i] = members ? members[i] : i;
    int number = (int)sim->communicators.count;
    table_append(&sim->communicators, &made);
    /* So that its row is its number, ranks that are not in it have one of their own. */
    for (int rank = 0; rank < sim->size; rank++) {
        struct exchange_tables *tables = &sim->ranks[rank].tables;
        int at = sim_position(&made, rank);
        struct traced_communicator row = {number, "MPI_Comm_split", size, at, 0, NOT_KNOWN};
        if (at == NOT_KNOWN)
            row = (struct traced_communicator){
                ((int64_t)rank + 1) << 20 | number, row.name, 1, 0, 0, NOT_KNOWN};
        else if (first_group && at < first_group)
            row = (struct traced_communicator){
                number, row.name, first_group, at, size - first_group, made.members[first_group]};
        else if (first_group)
            row = (struct traced_communicator){number,           row.name,    size - first_group,
                                               at - first_group, first_group, made.members[0]};
        table_append(&tables->communicators, &row);
        for (int step = -1; at != NOT_KNOWN && step <= 1; step += 2)
            table_append(&tables->neighbours, &(struct traced_neighbour){
                                                  number, made.members[(at + size + step) % size]});
    }
    return number;
}

static inline int64_t sim_region(const struct sim_rank *own)
{
    if (!own->depth)
        return NOT_KNOWN;
    return ((struct trace_event *)table_row(&own->events, (size_t)own->open_events[own->depth - 1]))
        ->node;
}

static inline int32_t sim_node(struct sim_rank *own, int64_t kind, const char *name)
{
    struct table *tree = &own->profile.tree;
    int64_t parent = sim_region(own);
    FOR_EACH_ROW (struct tree_row, row, tree)
        if (row->key.parent == parent && strcmp(row->key.name, name) == 0)
            return (int32_t)(row - (struct tree_row *)tree->rows);
    table_append(tree, &(struct tree_row){{parent, kind, name}});
    return (int32_t)tree->count - 1;
}

/* Records a call of the rank from now until `end_ns`. Each call's name has one site. */
static inline struct exchange_call sim_call(struct simulation *sim, int rank, const char *name,
                                            int64_t end_ns)
{
    struct sim_rank *own = &sim->ranks[rank];
    struct table *sites = sites_table(&own->profile);
    size_t site = 0;
    while (site < sites->count && strcmp(site_at(sites, (int64_t)site)->key.call, name) != 0)
        site++;
    if (site == sites->count)
        table_append(sites, &(struct site_row){
                                {SITE_OF_MPI, name, "main", "app", "/src/app.c", 1, NOT_KNOWN}});
    struct exchange_call call = {own->now_ns, end_ns, sim_node(own, KIND_MPI, name), (int32_t)site,
                                 1000 + rank};
    table_append(&own->events, &(struct trace_event){call.begin_ns, end_ns - call.begin_ns, 0,
                                                     (uint32_t)call.node});
    own->now_ns = end_ns;
    return call;
}

/* Every rank starts with MPI_Init, and unless it was killed, ends with MPI_Finalize. */
static inline struct simulation *sim_create(int size)
{
    struct simulation *sim = xcalloc(1, sizeof *sim);
    *sim = (struct simulation){size,
                               xcalloc((size_t)size, sizeof *sim->ranks),
                               {&sim_communicators},
                               {&sim_instances},
                               .transfer_ns = 2 * US,
                               .bytes = 8};
    for (int rank = 0; rank < size; rank++) {
        struct sim_rank *own = &sim->ranks[rank];
        *own = (struct sim_rank){
            SIM_START_NS, .sides = {&sim_sides}, {&sim_channels}, {&sim_events}, {&sim_numbers}};
        profile_init(&own->profile, LEVEL_RANK);
        exchange_tables_init(&own->tables);
        sim_call(sim, rank, "MPI_Init", SIM_START_NS + SIM_INIT_NS);
    }
    sim_add_communicator(sim, NULL, size, 0);
    return sim;
}

static inline void sim_destroy(struct simulation *sim)
{
    for (struct sim_rank *own = sim->ranks; own < sim->ranks + sim->size; own++) {
        FOR_EACH_ROW (struct sim_channel, channel, &own->channels)
            table_clear(&channel->sides);
        table_clear(&own->sides);
        table_clear(&own->channels);
        table_clear(&own->events);
        table_clear(&own->completed);
        exchange_tables_clear(&own->tables);
        profile_destroy(&own->profile);
    }
    FOR_EACH_ROW (struct sim_communicator, communicator, &sim->communicators)
        free(communicator->members);
    FOR_EACH_ROW (struct sim_instance, instance, &sim->instances)
        free(instance->sides);
    table_clear(&sim->communicators);
    table_clear(&sim->instances);
    free(sim->ranks);
    free(sim);
}

static inline void sim_begin(struct simulation *sim, int rank, const char *region)
{
    struct sim_rank *own = &sim->ranks[rank];
    SIM_REQUIRE(own->depth < (int)LENGTH_OF(own->open_events));
    table_append(&own->events, &(struct trace_event){own->now_ns, .node = (uint32_t)sim_node(
                                                                      own, KIND_REGION, region)});
    own->open_events[own->depth++] = (int64_t)own->events.count - 1;
}

static inline void sim_end(struct simulation *sim, int rank)
{
    struct sim_rank *own = &sim->ranks[rank];
    struct trace_event *event = table_row(&own->events, (size_t)own->open_events[--own->depth]);
    event->duration_ns = own->now_ns - event->begin_unix_ns;
}

/* `region` may be NULL. */
static inline void sim_work(struct simulation *sim, int rank, const char *region, int64_t ns)
{
    if (region)
        sim_begin(sim, rank, region);
    sim->ranks[rank].now_ns += ns;
    if (region)
        sim_end(sim, rank);
}

static inline struct table *sim_channel(struct simulation *sim, int rank, int peer, int tag,
                                        bool sends)
{
    struct table *channels = &sim->ranks[rank].channels;
    FOR_EACH_ROW (struct sim_channel, channel, channels)
        if (channel->communicator == sim->communicator && channel->peer == peer &&
            channel->tag == tag && channel->sends == sends)
            return &channel->sides;
    struct sim_channel *added = table_append(
        channels, &(struct sim_channel){sim->communicator, peer, tag, {&sim_numbers}, sends});
    return &added->sides;
}

/* A blocking call is only entered here, and sim_leave ends it. */
static inline struct sim_request sim_add_side(struct simulation *sim, int rank, const char *name,
                                              struct exchange exchange)
{
    struct sim_rank *own = &sim->ranks[rank];
    exchange.communicator = sim->communicator;
    if (call_meaning(name).form == FORM_BLOCKING) {
        exchange.posted =
            (struct exchange_call){own->now_ns, .node = sim_node(own, KIND_MPI, name)};
    } else {
        exchange.posted = sim_call(sim, rank, name, own->now_ns + SIM_POST_NS);
        exchange.flags |= EXCHANGE_NONBLOCKING;
    }
    table_append(&own->sides, &(struct sim_side){exchange, {NOT_KNOWN}, NOT_KNOWN});
    return (struct sim_request){rank, (int64_t)own->sides.count - 1};
}

static inline struct sim_request sim_add_message(struct simulation *sim, int rank, const char *name,
                                                 int kind, int peer, int tag)
{
    bool sends = kind == EXCHANGE_SEND;
    int64_t number = (int64_t)sim_channel(sim, rank, peer, tag, sends)->count;
    uint16_t flags = strstr(name, "Ssend") || strstr(name, "Issend")  ? EXCHANGE_SYNCHRONOUS
                     : call_meaning(name).class == CALL_BUFFERED_SEND ? EXCHANGE_BUFFERED
                                                                      : 0;
    struct sim_request request =
        sim_add_side(sim, rank, name,
                     (struct exchange){(uint8_t)kind, .flags = flags, .peer = peer, .tag = tag,
                                       .number = number, .bytes = sim->bytes});
    if (kind != EXCHANGE_PROBE)
        table_append(sim_channel(sim, rank, peer, tag, sends), &request.side);
    const struct table *others = sim_channel(sim, peer, rank, tag, !sends);
    if (number < (int64_t)others->count) {
        struct sim_side *side = sim_side(sim, request);
        side->other = (struct sim_request){peer, *(int64_t *)table_row(others, (size_t)number)};
        side->exchange.bytes = sim_side(sim, side->other)->exchange.bytes;
        if (kind != EXCHANGE_PROBE)
            sim_side(sim, side->other)->other = request;
    }
    return request;
}

/* Posts a message's side with a call such as MPI_Isend or MPI_Irecv, or enters one such as
 * MPI_Ssend or MPI_Recv. Only a synchronous send needs its receive. A probe comes after its send,
 * in the script. */
static inline struct sim_request sim_post(struct simulation *sim, int rank, const char *name,
                                          int peer, int tag)
{
    enum call_class class = call_meaning(name).class;
    return sim_add_message(sim, rank, name,
                           class == CALL_RECEIVE ? EXCHANGE_RECEIVE
                           : class == CALL_PROBE ? EXCHANGE_PROBE
                                                 : EXCHANGE_SEND,
                           peer, tag);
}

/* Posts or enters a collective in all members, and gives each one's request. `root` is a world
 * rank, or NOT_KNOWN. */
static inline void sim_post_collective(struct simulation *sim, const char *name, int root,
                                       struct sim_request *requests)
{
    struct sim_communicator *communicator = sim_communicator(sim, sim->communicator);
    struct sim_instance instance = {sim->communicator,
                                    xcalloc((size_t)communicator->size, sizeof(int64_t))};
    enum call_class class = call_meaning(name).class;
    int root_at = root == NOT_KNOWN ? NOT_KNOWN : sim_position(communicator, root),
        split = communicator->first_group;
    for (int i = 0; i < communicator->size; i++) {
        bool stands_by =
            split && root != NOT_KNOWN && i != root_at && (i < split) == (root_at < split);
        int64_t bytes = class == CALL_BARRIER || stands_by ? 0 : sim->bytes;
        uint16_t flags = (i == root_at ? EXCHANGE_IS_ROOT : 0) |
                         (stands_by ? EXCHANGE_STANDS_BY : 0) |
                         (name[strlen(name) - 1] == 'v' ? EXCHANGE_UNEVEN : 0);
        requests[i] =
            sim_add_side(sim, communicator->members[i], name,
                         (struct exchange){EXCHANGE_COLLECTIVE, class, flags, .peer = root,
                                           .tag = NOT_KNOWN, .number = communicator->collectives,
                                           .bytes = bytes, .received = bytes});
        sim_side(sim, requests[i])->instance = (int64_t)sim->instances.count;
        instance.sides[i] = requests[i].side;
    }
    communicator->collectives++;
    table_append(&sim->instances, &instance);
}

enum sim_need {
    SIM_UNRELATED,
    SIM_MAY_HOLD, /* if it enters while the call lasts */
    SIM_NEEDED,
};

/* What the member at `other` is to the one at `own`. */
static inline enum sim_need sim_need(const struct sim_communicator *communicator,
                                     const struct exchange *exchange, int own, int other)
{
    int split = communicator->first_group, size = communicator->size;
    bool is_root = exchange->flags & EXCHANGE_IS_ROOT,
         other_is_root = communicator->members[other] == exchange->peer;
    if (own == other || exchange->flags & EXCHANGE_STANDS_BY ||
        (split && (own < split) == (other < split)))
        return SIM_UNRELATED;
    enum sim_need gives_data =
        exchange->bytes || exchange->class == CALL_BARRIER ? SIM_NEEDED : SIM_MAY_HOLD;
    switch (exchange->class) {
    case CALL_FROM_ROOT:
        return other_is_root ? gives_data : is_root ? SIM_MAY_HOLD : SIM_UNRELATED;
    case CALL_TO_ROOT:
        return is_root ? gives_data : other_is_root ? SIM_MAY_HOLD : SIM_UNRELATED;
    case CALL_PREFIX:
        return other < own ? gives_data : SIM_UNRELATED;
    case CALL_NEIGHBORS:
        return other == (own + 1) % size || own == (other + 1) % size ? gives_data : SIM_UNRELATED;
    default:
        return gives_data;
    }
}

/* The last partner of a side to be posted. */
struct sim_partner {
    int64_t posted_ns; /* 0 if it has none */
    struct sim_request request;
};

static inline void sim_consider(const struct simulation *sim, struct sim_request other,
                                enum sim_need need, int64_t end_ns, struct sim_partner *last)
{
    int64_t posted_ns = sim_side(sim, other)->exchange.posted.begin_ns;
    if ((need == SIM_NEEDED || (need == SIM_MAY_HOLD && posted_ns <= end_ns)) &&
        posted_ns > last->posted_ns)
        *last = (struct sim_partner){posted_ns, other};
}

/* Among those that it needs, and those that may hold it and came by `end_ns`. */
static inline struct sim_partner sim_last_partner(const struct simulation *sim,
                                                  struct sim_request request, int64_t end_ns)
{
    const struct sim_side *side = sim_side(sim, request);
    const struct exchange *exchange = &side->exchange;
    struct sim_partner last = {0, {NOT_KNOWN}};
    if (exchange->kind != EXCHANGE_COLLECTIVE) {
        bool needs = exchange->kind != EXCHANGE_SEND || exchange->flags & EXCHANGE_SYNCHRONOUS;
        SIM_REQUIRE(!needs || side->other.rank != NOT_KNOWN);
        if (side->other.rank != NOT_KNOWN && !(exchange->flags & EXCHANGE_BUFFERED))
            sim_consider(sim, side->other, needs ? SIM_NEEDED : SIM_MAY_HOLD, end_ns, &last);
        return last;
    }
    const struct sim_instance *instance = table_row(&sim->instances, (size_t)side->instance);
    const struct sim_communicator *communicator = sim_communicator(sim, instance->communicator);
    int own = sim_position(communicator, request.rank);
    for (int i = 0; i < communicator->size; i++)
        sim_consider(sim, (struct sim_request){communicator->members[i], instance->sides[i]},
                     sim_need(communicator, exchange, own, i), end_ns, &last);
    return last;
}

/* Completes one rank's requests in a call that lasts until `end_ns`. That of a poll, such as
 * MPI_Test, is a loop of them. */
static inline void sim_complete_at(struct simulation *sim, const char *name,
                                   const struct sim_request *requests, int count, int64_t end_ns)
{
    struct exchange_call call = sim_call(sim, requests->rank, name, end_ns);
    int64_t entered_ns = call.begin_ns;
    if (call_meaning(name).class == CALL_POLL && end_ns - SIM_POST_NS > entered_ns)
        call.begin_ns = end_ns - SIM_POST_NS;
    for (int i = 0; i < count; i++) {
        struct exchange *exchange = &sim_side(sim, requests[i])->exchange;
        exchange->completed = call;
        exchange->spun_from_ns = exchange->polled_from_ns = entered_ns;
        exchange->polled_ns = call.begin_ns - entered_ns;
        if (!(exchange->flags & EXCHANGE_NONBLOCKING))
            exchange->posted = call;
        table_append(&sim->ranks[requests->rank].completed, &requests[i].side);
    }
}

/* Likewise, until its partners have entered and `transfer_ns` more have passed. */
static inline void sim_complete(struct simulation *sim, const char *name,
                                const struct sim_request *requests, int count)
{
    int64_t ready_ns = sim->ranks[requests->rank].now_ns;
    for (int i = 0; i < count; i++) {
        int64_t posted_ns = sim_last_partner(sim, requests[i], 0).posted_ns;
        ready_ns = posted_ns > ready_ns ? posted_ns : ready_ns;
    }
    sim_complete_at(sim, name, requests, count, ready_ns + sim->transfer_ns);
}

/* Ends the blocking call that was entered. */
static inline void sim_leave(struct simulation *sim, struct sim_request request)
{
    const struct table *tree = &sim->ranks[request.rank].profile.tree;
    const struct tree_row *call =
        table_row(tree, (size_t)sim_side(sim, request)->exchange.posted.node);
    sim_complete(sim, call->key.name, &request, 1);
}

/* One blocking send, such as MPI_Send or MPI_Ssend, and its MPI_Recv. */
static inline void sim_message(struct simulation *sim, const char *name, int from, int to)
{
    struct sim_request send = sim_post(sim, from, name, to, 0),
                       receive = sim_post(sim, to, "MPI_Recv", from, 0);
    sim_leave(sim, send);
    sim_leave(sim, receive);
}

/* A whole blocking collective. */
static inline void sim_collective(struct simulation *sim, const char *name, int root)
{
    int size = sim_communicator(sim, sim->communicator)->size;
    struct sim_request *requests = xcalloc((size_t)size, sizeof *requests);
    sim_post_collective(sim, name, root, requests);
    for (int i = 0; i < size; i++)
        sim_leave(sim, requests[i]);
    free(requests);
}

/* Each rank exchanges with both its neighbours in a ring, by MPI_Irecv, MPI_Isend and MPI_Waitall.
 */
static inline void sim_halo(struct simulation *sim)
{
    struct sim_request(*requests)[4] = xcalloc((size_t)sim->size, sizeof *requests);
    for (int rank = 0; rank < sim->size; rank++) {
        int left = (rank + sim->size - 1) % sim->size, right = (rank + 1) % sim->size;
        requests[rank][0] = sim_post(sim, rank, "MPI_Irecv", left, 1);
        requests[rank][1] = sim_post(sim, rank, "MPI_Irecv", right, 2);
        requests[rank][2] = sim_post(sim, rank, "MPI_Isend", right, 1);
        requests[rank][3] = sim_post(sim, rank, "MPI_Isend", left, 2);
    }
    for (int rank = 0; rank < sim->size; rank++)
        sim_complete(sim, "MPI_Waitall", requests[rank], 4);
    free(requests);
}

/* The reference: what a call truly waited for. */
struct sim_truth {
    int exchanges; /* that it completed */
    int64_t call_ns, wait_ns;
    struct sim_partner last;
};

static inline struct sim_request sim_completed(const struct simulation *sim, int rank,
                                               int64_t place)
{
    return (struct sim_request){rank,
                                *(int64_t *)table_row(&sim->ranks[rank].completed, (size_t)place)};
}

/* Of the call whose first exchange has that place in the rank's stream. */
static inline struct sim_truth sim_truth(const struct simulation *sim, int rank, int64_t first)
{
    const struct exchange *call = &sim_side(sim, sim_completed(sim, rank, first))->exchange;
    struct sim_truth truth = {.call_ns = call->completed.end_ns - call->spun_from_ns};
    for (int64_t place = first; place < (int64_t)sim->ranks[rank].completed.count; place++) {
        struct sim_request request = sim_completed(sim, rank, place);
        if (sim_side(sim, request)->exchange.completed.begin_ns != call->completed.begin_ns)
            break;
        struct sim_partner last = sim_last_partner(sim, request, call->completed.end_ns);
        truth.last = last.posted_ns > truth.last.posted_ns ? last : truth.last;
        truth.exchanges++;
    }
    truth.wait_ns =
        truth.last.posted_ns > call->spun_from_ns ? truth.last.posted_ns - call->spun_from_ns : 0;
    return truth;
}

static inline int64_t sim_total_wait_ns(const struct simulation *sim, int rank)
{
    int64_t total_ns = 0;
    for (int64_t place = 0; place < (int64_t)sim->ranks[rank].completed.count;) {
        struct sim_truth truth = sim_truth(sim, rank, place);
        total_ns += truth.wait_ns;
        place += truth.exchanges;
    }
    return total_ns;
}

/* Adds the events up into the tree and the sites' uses. */
static inline void sim_add_up(struct sim_rank *own, int rank)
{
    struct tree_row *tree = own->profile.tree.rows;
    FOR_EACH_ROW (const struct trace_event, event, &own->events) {
        tree[event->node].totals.calls++;
        tree[event->node].time_s += (double)event->duration_ns / 1e9;
    }
    for (size_t i = own->profile.tree.count; i--;) {
        struct tree_row *row = &tree[i];
        row->self_s += row->time_s;
        if (row->key.kind == KIND_MPI && row->totals.calls) {
            int64_t site = 0;
            while (strcmp(site_at(sites_table(&own->profile), site)->key.call, row->key.name) != 0)
                site++;
            table_append(site_uses_table(&own->profile),
                         &(struct site_use_row){rank, row->key.parent, site, row->totals.calls,
                                                .time_s = row->time_s});
            row->mpi_s = call_meaning(row->key.name).family == FAMILY_LIFETIME ? 0 : row->time_s;
        }
        if (row->key.parent != NOT_KNOWN) {
            tree[row->key.parent].mpi_s += row->mpi_s;
            tree[row->key.parent].self_s -= row->key.kind == KIND_REGION ? row->time_s : 0;
        }
        row->self_s = fmax(row->self_s, 0);
    }
    site_uses_fold(site_uses_table(&own->profile));
}

static inline void sim_finish_rank(struct simulation *sim, int rank)
{
    struct sim_rank *own = &sim->ranks[rank];
    SIM_REQUIRE(!own->depth);
    int64_t window_ns = own->now_ns - SIM_START_NS - SIM_INIT_NS;
    if (!own->was_killed)
        sim_call(sim, rank, "MPI_Finalize", own->now_ns + US);
    sim_add_up(own, rank);
    char node[24];
    snprintf(node, sizeof node, "n%d", own->node);
    struct rank_row row = {rank,
                           node,
                           node,
                           .pid = 1000 + rank,
                           .instrumented = 1,
                           .complete = !own->was_killed,
                           .uses_mpi = 1,
                           .start_unix_s = (double)(SIM_START_NS + own->shift_ns) / 1e9,
                           .end_unix_s = (double)(own->now_ns + own->shift_ns) / 1e9,
                           .elapsed_s = (double)(own->now_ns - SIM_START_NS) / 1e9,
                           .window_s = (double)window_ns / 1e9,
                           .init_s = (double)SIM_INIT_NS / 1e9};
    FOR_EACH_ROW (const struct tree_row, top, &own->profile.tree)
        row.mpi_s += top->key.parent == NOT_KNOWN ? top->mpi_s : 0;
    rank_split_without_looks(&row);
    table_append(&own->profile.ranks, &row);
    table_append(&own->profile.launch,
                 &(struct launch_row){SIM_LAUNCH, "1", "app", "ada", "0", "./app",
                                      "mpi,regions,trace", sim->size});
}

static inline void sim_store_trace(struct simulation *sim, int rank, struct store_writer *writer)
{
    struct sim_rank *own = &sim->ranks[rank];
    struct trace_store *trace = trace_store_create(writer, rank);
    FOR_EACH_ROW (const struct trace_event, event, &own->events) {
        struct trace_event shifted = *event;
        shifted.begin_unix_ns += own->shift_ns;
        trace_store_add(trace, &shifted, 1);
    }
    struct table tracks = {.schema = &track_schema};
    table_append(&tracks, &(struct track_row){TRACK_THREAD, 1000 + rank, 1000 + rank, "", NOT_KNOWN,
                                              NOT_KNOWN, (int64_t)own->events.count, 0, NOT_KNOWN});
    trace_store_finish(trace, &tracks, (struct trace_clock_row){false, NOT_KNOWN, NOT_KNOWN});
    table_clear(&tracks);

    struct exchange_store *store = exchange_store_create(writer, rank);
    for (int64_t place = 0; place < (int64_t)own->completed.count; place++) {
        struct exchange exchange = sim_side(sim, sim_completed(sim, rank, place))->exchange;
        if (own->full_ns && exchange.completed.end_ns > own->full_ns)
            break;
        int64_t *times[] = {&exchange.posted.begin_ns,    &exchange.posted.end_ns,
                            &exchange.completed.begin_ns, &exchange.completed.end_ns,
                            &exchange.spun_from_ns,       &exchange.polled_from_ns};
        for (size_t i = 0; i < LENGTH_OF(times); i++)
            *times[i] += own->shift_ns;
        exchange_store_add(store, &exchange);
    }
    own->tables.extent.full_unix_ns = own->full_ns ? own->full_ns + own->shift_ns : NOT_KNOWN;
    exchange_store_finish(store, &own->tables);
}

/* Ends the script, and writes a file for each rank into the job's folder. Returns the step's
 * folder; free it. It may be called again. */
static inline char *sim_write(struct simulation *sim, const char *folder)
{
    struct error error;
    char *step_id = step_folder_claim(folder, "0", SIM_LAUNCH, &error);
    SIM_REQUIRE(step_id);
    char *step_folder = step_folder_path(folder, step_id);
    free(step_id);
    step_folder_remove_rank_files(step_folder);
    for (int rank = 0; rank < sim->size; rank++) {
        struct sim_rank *own = &sim->ranks[rank];
        if (!own->profile.ranks.count)
            sim_finish_rank(sim, rank);
        if (own->is_missing)
            continue;
        char *name = rank_file_name(rank, NULL), *path = xformat("%s/%s", step_folder, name);
        struct store_writer *writer = store_create(path, FILE_RANK);
        store_add(writer, &own->profile);
        if (!own->is_untraced)
            sim_store_trace(sim, rank, writer);
        SIM_REQUIRE(store_commit(writer, &error) == 0);
        free(path);
        free(name);
    }
    return step_folder;
}

/* From 0 to below `limit`. */
static inline int sim_random(uint64_t *seed, int limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((*seed >> 33) % (uint64_t)limit);
}

static inline void sim_random_messages(struct simulation *sim, uint64_t *seed)
{
    static const char *const sends[] = {"MPI_Isend", "MPI_Issend", "MPI_Ibsend"};
    static const char *const waits[] = {"MPI_Waitall", "MPI_Testall", "MPI_Wait", "MPI_Test"};
    const struct sim_communicator *communicator = sim_communicator(sim, sim->communicator);
    struct sim_request requests[24], own[24];
    int count = 0;
    for (int n = 1 + sim_random(seed, 12); n--;) {
        int from = communicator->members[sim_random(seed, communicator->size)];
        int to = communicator->members[sim_random(seed, communicator->size)],
            tag = 5 + sim_random(seed, 2);
        sim_work(sim, from, NULL, sim_random(seed, 5000));
        requests[count++] = sim_post(sim, from, sends[sim_random(seed, 3)], to, tag);
        if (!sim_random(seed, 6))
            sim_leave(sim, sim_post(sim, to, "MPI_Probe", from, tag));
        requests[count++] = sim_post(sim, to, "MPI_Irecv", from, tag);
    }
    /* Last first, as the order of posting matches them, and not that of completing. */
    for (int rank = 0; rank < sim->size; rank++) {
        int owned = 0, how = sim_random(seed, 4), at_once;
        for (int i = count; i--;)
            if (requests[i].rank == rank)
                own[owned++] = requests[i];
        at_once = how < 2 ? owned : 1;
        for (int i = 0; i < owned; i += at_once)
            sim_complete(sim, waits[how], &own[i], at_once);
    }
}

static inline void sim_random_collective(struct simulation *sim, uint64_t *seed)
{
    static const char *const names[] = {
        "MPI_Barrier", "MPI_Allreduce", "MPI_Alltoallv", "MPI_Iallreduce", "MPI_Bcast",
        "MPI_Ibcast",  "MPI_Reduce",    "MPI_Gatherv",   "MPI_Scan",       "MPI_Neighbor_alltoall"};
    const struct sim_communicator *communicator = sim_communicator(sim, sim->communicator);
    /* An intercommunicator lacks the last two. */
    const char *name =
        names[sim_random(seed, (int)LENGTH_OF(names) - (communicator->first_group ? 2 : 0))];
    struct call_meaning call = call_meaning(name);
    bool has_root = call.class == CALL_FROM_ROOT || call.class == CALL_TO_ROOT;
    int root = has_root ? communicator->members[sim_random(seed, communicator->size)] : NOT_KNOWN;
    sim->bytes += call.class == CALL_PREFIX; /* what an empty scan waits for is undecided */
    if (call.form == FORM_BLOCKING) {
        sim_collective(sim, name, root);
        return;
    }
    struct sim_request *requests = xcalloc((size_t)communicator->size, sizeof *requests);
    sim_post_collective(sim, name, root, requests);
    for (int i = 0; i < communicator->size; i++) {
        sim_work(sim, requests[i].rank, NULL, sim_random(seed, 50000));
        sim_complete(sim, "MPI_Wait", &requests[i], 1);
    }
    free(requests);
}

/* Steps of uneven work and of every kind of exchange, on the world, on its even ranks in reverse,
 * and between its first third and the rest. It needs three ranks or more. */
static inline void sim_random_script(struct simulation *sim, uint64_t seed, int steps)
{
    int *evens = xcalloc((size_t)sim->size, sizeof *evens), even_count = (sim->size + 1) / 2;
    for (int i = 0; i < even_count; i++)
        evens[i] = 2 * (even_count - 1 - i);
    int communicators[] = {0, 0, sim_add_communicator(sim, evens, even_count, 0),
                           sim_add_communicator(sim, NULL, sim->size, sim->size / 3)};
    free(evens);
    for (int step = 0; step < steps; step++) {
        for (int rank = 0; rank < sim->size; rank++)
            sim_work(sim, rank, sim_random(&seed, 2) ? "solve" : "chemistry",
                     1 + sim_random(&seed, 100000));
        sim->transfer_ns = 1000 + sim_random(&seed, 20000);
        sim->bytes = INT64_C(8) * sim_random(&seed, 10);
        int what = sim_random(&seed, 6), from = sim_random(&seed, sim->size);
        sim->communicator = what < 2 ? 0 : communicators[sim_random(&seed, what < 3 ? 3 : 4)];
        if (what == 0)
            sim_halo(sim);
        else if (what == 1)
            sim_message(sim, sim_random(&seed, 2) ? "MPI_Send" : "MPI_Ssend", from,
                        (from + 1) % sim->size);
        else if (what == 2)
            sim_random_messages(sim, &seed);
        else
            sim_random_collective(sim, &seed);
    }
    sim->communicator = 0;
}

#endif
