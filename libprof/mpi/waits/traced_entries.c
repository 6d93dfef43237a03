#include "mpi/waits/traced_entries.h"

#include "core/memory.h"

#include <string.h>

struct known_communicator {
    uint32_t entry;
    bool has_neighbours;
};

static struct map communicators = MAP_OF(struct known_communicator); /* by id, plus one */
/* The entry that counts a channel's skipped exchanges, until one is recorded on that channel. */
static struct map skipping;

void entries_note_loss(void)
{
    if (!__atomic_load_n(&trace_header->lost_exchange, __ATOMIC_RELAXED))
        __atomic_store_n(&trace_header->lost_exchange, process_now(), __ATOMIC_RELAXED);
}

void entries_forget_all(void)
{
    communicators = (struct map)MAP_OF(struct known_communicator);
    skipping = (struct map){0};
}

static inline void *reserve(struct traced_visit *visit, size_t bytes)
{
    void *entry = trace_reserve(&visit->own->writer, bytes);
    if (__builtin_expect(!entry, 0)) {
        entries_note_loss();
        /* The call's own posting and completion are among what is missing. */
        if (visit->end && visit->begin < trace_header->lost_exchange)
            __atomic_store_n(&trace_header->lost_exchange, visit->begin, __ATOMIC_RELAXED);
    }
    return entry;
}

static inline void publish(uint8_t *type_of_entry, enum entry_type type)
{
    __atomic_store_n(type_of_entry, (uint8_t)type, __ATOMIC_RELEASE);
}

static void fill_call(struct traced_visit *visit, struct call_entry *entry, enum entry_type type)
{
    entry->place = visit->end ? visit->place : visit->node;
    entry->begin = visit->end ? visit->begin : visit->thread->looks.stretch_began;
    entry->end = visit->end;
    __atomic_store_n(&entry->type_and_tid,
                     (uint32_t)visit->thread->shared->tid << ENTRY_TYPE_BITS | type,
                     __ATOMIC_RELEASE);
    visit->entry = entry;
}

uint32_t entries_call(struct traced_visit *visit)
{
    if (visit->entry)
        return entry_offset(visit->entry);
    bool is_poll = visit->follows_polls;
    struct poll_entry *entry = reserve(visit, is_poll ? sizeof *entry : sizeof entry->call);
    if (entry && is_poll)
        *entry = visit->own->success;
    if (entry)
        fill_call(visit, &entry->call, is_poll ? ENTRY_POLL : ENTRY_CALL);
    return entry_offset(visit->entry);
}

bool entries_run(struct traced_visit *visit, int *result)
{
    struct thread *thread = visit->thread;
    int64_t began = visit->node ? 0 : process_now();
    *result = visit->handler(visit->call, visit->arg);
    if (__builtin_expect(thread_of_caller != thread, 0))
        return false;
    if (__builtin_expect(visit->node != 0, 1)) {
        const struct journal_call_site *site = thread_call_site;
        visit->place = site && site->node == visit->node ? process_offset_of(site) : visit->node;
        visit->begin = thread_node(thread, visit->node)->entered;
        visit->end = thread->looks.stretch_began;
    } else {
        visit->begin = visit->end = began;
    }
    if (visit->entry) {
        visit->entry->place = visit->place;
        visit->entry->begin = visit->begin;
        __atomic_store_n(&visit->entry->end, visit->end, __ATOMIC_RELEASE);
    }
    return true;
}

static struct vain_polls *polls_at(struct traced_thread *own, uint32_t place)
{
    for (size_t i = 0; i < TRACED_POLL_SITES; i++)
        if (own->polls[i].place == place)
            return &own->polls[i];
    struct vain_polls *polls = &own->polls[own->next_polls++ % TRACED_POLL_SITES];
    *polls = (struct vain_polls){place};
    return polls;
}

void entries_note_poll(struct traced_visit *visit, bool has_succeeded)
{
    if (!visit->node)
        return;
    struct traced_thread *own = visit->own;
    struct vain_polls *polls = polls_at(own, visit->place);
    if (visit->begin != own->polled_until)
        own->spun_from = visit->begin;
    if (!polls->from)
        polls->from = visit->begin;
    own->polled_until = has_succeeded ? 0 : visit->end;
    if (!has_succeeded) {
        polls->ticks += visit->end - visit->begin;
        return;
    }
    own->success = (struct poll_entry){{0}, own->spun_from, polls->ticks, polls->from};
    visit->follows_polls = own->spun_from != visit->begin || polls->from != visit->begin;
    *polls = (struct vain_polls){visit->place};
}

static void describe(struct communicator_entry *entry, const struct route *route, bool is_window)
{
    const struct journal_communicator *record = route->communicator;
    int is_inter = 0;
    *entry = (struct communicator_entry){.size = record->size,
                                         .rank = record->rank,
                                         .remote_leader = JOURNAL_NONE,
                                         .id = record->id};
    copy_text(entry->name, sizeof entry->name, record->name);
    if (!is_window && query.Comm_test_inter(route->handle, &is_inter) == 0 && is_inter) {
        query.Comm_remote_size(route->handle, &entry->remote_size);
        entry->remote_leader = communicators_member(route->handle, 0).world_rank;
    }
}

/* A record that found no room in the journal is shared, and tells nothing. */
uint32_t entries_communicator(struct traced_visit *visit, const struct route *route, bool is_window)
{
    struct traced_thread *own = visit->own;
    if (!route->communicator_offset)
        return 0;
    uint64_t id = route->communicator->id;
    if (own->communicator && own->communicator_id == id)
        return own->communicator;
    if (!traced_lock())
        return 0;
    struct known_communicator *known = map_find(&communicators, id + 1);
    uint32_t offset = known ? known->entry : 0;
    traced_unlock();

    struct communicator_entry *entry = offset ? NULL : reserve(visit, sizeof *entry);
    if (entry) {
        describe(entry, route, is_window);
        publish(&entry->type, ENTRY_COMMUNICATOR);
        offset = entry_offset(entry);
    }
    if (entry && traced_lock()) {
        if ((known = map_put(&communicators, id + 1)))
            *known = (struct known_communicator){offset};
        traced_unlock();
    }
    own->communicator_id = id;
    return own->communicator = offset;
}

static void add_neighbour(struct traced_visit *visit, word comm, uint32_t communicator, int rank)
{
    struct neighbour_entry *entry = rank == abi.proc_null ? NULL : reserve(visit, sizeof *entry);
    if (!entry)
        return;
    entry->communicator = communicator;
    entry->rank = communicators_member(comm, rank).world_rank;
    publish(&entry->type, ENTRY_NEIGHBOUR);
}

static void add_graph(struct traced_visit *visit, word comm, uint32_t communicator, int topology)
{
    int rank = 0, in = 0, out = 0, is_weighted = 0;
    query.Comm_rank(comm, &rank);
    if (topology == abi.graph && query.Graph_neighbors)
        query.Graph_neighbors_count(comm, rank, &in);
    else if (topology == abi.dist_graph && query.Dist_graph_neighbors)
        query.Dist_graph_neighbors_count(comm, &in, &out, &is_weighted);
    size_t bytes = 2 * ((size_t)in + (size_t)out + 1) * sizeof(int);
    int *ranks = in > 0 ? memory_try(bytes) : NULL;
    if (!ranks)
        return;
    int *others = ranks + 2 * (size_t)in;
    int result = topology == abi.graph ? query.Graph_neighbors(comm, rank, in, ranks)
                                       : query.Dist_graph_neighbors(comm, in, ranks, ranks + in,
                                                                    out, others, others + out);
    for (int i = 0; result == 0 && i < in; i++)
        add_neighbour(visit, comm, communicator, ranks[i]);
    memory_release(ranks, bytes);
}

void entries_neighbours(struct traced_visit *visit, const struct route *route)
{
    word comm = route->handle;
    if (!entries_communicator(visit, route, false) || !traced_lock())
        return;
    struct known_communicator *known = map_find(&communicators, route->communicator->id + 1);
    uint32_t communicator = known && !known->has_neighbours ? known->entry : 0;
    if (known)
        known->has_neighbours = true;
    traced_unlock();

    int topology = 0, dimensions = 0;
    if (!communicator || query.Topo_test(comm, &topology) != 0)
        return;
    if (topology == abi.cart)
        query.Cartdim_get(comm, &dimensions);
    else
        add_graph(visit, comm, communicator, topology);
    for (int dimension = 0; dimension < dimensions; dimension++) {
        int ranks[2] = {abi.proc_null, abi.proc_null};
        query.Cart_shift(comm, dimension, 1, &ranks[0], &ranks[1]);
        add_neighbour(visit, comm, communicator, ranks[0]);
        add_neighbour(visit, comm, communicator, ranks[1]);
    }
}

static bool is_on_channel(const struct message_entry *a, const struct message_entry *b)
{
    return a->communicator == b->communicator && a->peer == b->peer && a->tag == b->tag &&
           (a->kind == TRACED_SEND) == (b->kind == TRACED_SEND);
}

static uint64_t channel_key(const struct message_entry *entry)
{
    uint64_t envelope = (uint64_t)(uint32_t)entry->peer << 32 | (uint32_t)entry->tag;
    return hash_word(hash_word(envelope + 1) + entry->communicator + (entry->kind == TRACED_SEND)) |
           1;
}

/* Exchanges that are skipped from now on must be counted after this one. */
static void end_skipping(const struct message_entry *entry)
{
    if (entry->kind == TRACED_COLLECTIVE || !traced_lock())
        return;
    uint32_t *counting = map_find(&skipping, channel_key(entry));
    if (entry->flags & TRACED_WILDCARD)
        map_clear(&skipping);
    else if (counting)
        map_remove(&skipping, counting);
    traced_unlock();
}

static size_t size_of(const struct collective_entry *exchange)
{
    return exchange->message.kind == TRACED_COLLECTIVE ? sizeof *exchange
                                                       : sizeof exchange->message;
}

static inline void fill_exchange(struct message_entry *entry, const struct collective_entry *from)
{
    bool is_collective = from->message.kind == TRACED_COLLECTIVE;
    if (is_collective)
        *(struct collective_entry *)entry = *from;
    else
        *entry = from->message;
    publish(&entry->type, is_collective ? ENTRY_COLLECTIVE : ENTRY_MESSAGE);
}

/* A long pause must not fill the trace, so a channel's exchanges share an entry. */
static struct message_entry *count_skipped(struct traced_visit *visit,
                                           const struct collective_entry *exchange)
{
    struct collective_entry skipped = *exchange;
    bool is_shared = !(exchange->message.flags & TRACED_WILDCARD) &&
                     !(exchange->message.state & (ENTRY_IN_DOUBT | ENTRY_UNNUMBERED));
    uint64_t key = channel_key(&exchange->message);
    struct message_entry *entry = NULL;
    if (is_shared && traced_lock()) {
        const uint32_t *counting = map_find(&skipping, key);
        entry = counting ? entry_at(*counting) : NULL;
        if (entry && is_on_channel(entry, &exchange->message) &&
            (entry->kind == TRACED_COLLECTIVE) == (exchange->message.kind == TRACED_COLLECTIVE))
            entry->bytes++;
        else
            entry = NULL;
        traced_unlock();
    }
    if (entry || !entries_call(visit) || !(entry = reserve(visit, size_of(exchange))))
        return entry;
    skipped.message.state |= ENTRY_SKIPPED;
    skipped.message.bytes = 1;
    fill_exchange(entry, &skipped);
    if (is_shared && traced_lock()) {
        uint32_t *counting = map_put(&skipping, key);
        if (counting)
            *counting = entry_offset(entry);
        traced_unlock();
    }
    return entry;
}

struct message_entry *entries_post(struct traced_visit *visit,
                                   const struct collective_entry *exchange)
{
    if (__builtin_expect(!visit->node, 0))
        return count_skipped(visit, exchange);
    struct message_entry *entry = entries_call(visit) ? reserve(visit, size_of(exchange)) : NULL;
    if (!entry)
        return NULL;
    fill_exchange(entry, exchange);
    if (__builtin_expect(__atomic_load_n(&skipping.count, __ATOMIC_RELAXED) != 0, 0))
        end_skipping(entry);
    return entry;
}

/* A communicator may be freed before its last receive has
 * ended, and its handle may then be another's. */
void entry_read_status(struct traced_visit *visit, struct message_entry *entry, word comm,
                       const void *status, int error)
{
    if (error && abi_error_class(error) != abi.error_truncate) {
        entry->state |= ENTRY_IN_DOUBT;
        return;
    }
    if (!(entry->state & ENTRY_SKIPPED))
        entry->bytes = error ? ENTRY_UNKNOWN_BYTES : abi_status_bytes(status);
    if (entry->tag == JOURNAL_ANY)
        entry->tag = abi_status_tag(status);
    if (entry->peer != JOURNAL_ANY)
        return;
    const struct route *route = route_find(visit->thread, comm, abi_status_source(status));
    const struct communicator_entry *posted_on = (const void *)entry_at(entry->communicator);
    if (route->communicator && route->communicator->id == posted_on->id &&
        route->world_rank != JOURNAL_NONE)
        entry->peer = route->world_rank;
}
