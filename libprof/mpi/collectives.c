/* Collectives: the sizes of a rank's significant buffers. An argument that the standard says is
 * ignored may hold garbage, so each pattern reads only those that count on this rank. */
#include "mpi/collectives.h"

#include "mpi/requests.h"
#include "mpi/visit.h"

/* A collective that has succeeded. */
struct collective {
    const struct mpi_call *call;
    const word *arg;
    word comm;
    bool inter;
    int rank, local_size, peers;
};

static uint64_t block(const struct collective *c, const struct side *side, int index)
{
    int64_t count = 0;
    if (!side->counts)
        count = abi_count(c->call, c->arg[side->count]);
    else if (c->call->large)
        count = ((const int64_t *)c->arg[side->counts])[index];
    else
        count = ((const int *)c->arg[side->counts])[index];
    if (count <= 0)
        return 0;
    return datatype_bytes(count, side->types ? abi_handle_at(c->arg[side->types], (size_t)index)
                                             : c->arg[side->type]);
}

static uint64_t blocks(const struct collective *c, const struct side *side, int count)
{
    if (count <= 0)
        return 0;
    if (!side->counts)
        return (uint64_t)count * block(c, side, 0);
    if (!side->types) { /* one type: ask for its size once */
        int64_t elements = 0;
        for (int i = 0; i < count; i++)
            elements += c->call->large ? ((const int64_t *)c->arg[side->counts])[i]
                                       : ((const int *)c->arg[side->counts])[i];
        return datatype_bytes(elements, c->arg[side->type]);
    }
    uint64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += block(c, side, i);
    return bytes;
}

static bool is_in_place(const struct collective *c, const struct side *side)
{
    return c->arg[side->buffer] == abi.in_place;
}

/* This rank's own block, which in place is described by the other side's arguments. */
static uint64_t own_block(const struct collective *c, const struct side *own,
                          const struct side *all)
{
    return is_in_place(c, own) ? block(c, all, c->rank) : block(c, own, 0);
}

static struct bytes rooted_bytes(const struct collective *c)
{
    const struct side *send = &c->call->send, *receive = &c->call->receive;
    int root = (int)c->arg[c->call->root];
    bool is_root = c->inter ? root == abi.root : root == c->rank;
    bool is_member = !c->inter || root >= 0; /* one of those that the root deals with */

    switch (c->call->pattern) {
    case BCAST:
        return (struct bytes){is_root ? block(c, send, 0) : 0,
                              is_member && !is_root ? block(c, receive, 0) : 0};
    case REDUCE:
        return (struct bytes){is_member ? block(c, send, 0) : 0,
                              is_root ? block(c, receive, 0) : 0};
    case GATHER:
        return (struct bytes){is_member ? own_block(c, send, receive) : 0,
                              is_root ? blocks(c, receive, c->peers) : 0};
    default:
        return (struct bytes){is_root ? blocks(c, send, c->peers) : 0,
                              is_member ? own_block(c, receive, send) : 0};
    }
}

/* On a grid that is not periodic, the neighbours past the edge are MPI_PROC_NULL. */
static struct bytes grid_bytes(const struct collective *c, bool sends_one_block)
{
    struct bytes bytes = {0, 0};
    int dimensions = 0;
    query.Cartdim_get(c->comm, &dimensions);
    for (int dimension = 0; dimension < dimensions; dimension++) {
        int neighbours[2] = {abi.proc_null, abi.proc_null};
        query.Cart_shift(c->comm, dimension, 1, &neighbours[0], &neighbours[1]);
        for (int i = 0; i < 2; i++) {
            if (neighbours[i] == abi.proc_null)
                continue;
            uint64_t sent = block(c, &c->call->send, 2 * dimension + i);
            bytes.sent = sends_one_block ? sent : bytes.sent + sent;
            bytes.received += block(c, &c->call->receive, 2 * dimension + i);
        }
    }
    return bytes;
}

static struct bytes neighbour_bytes(const struct collective *c)
{
    bool sends_one_block = c->call->pattern == NEIGHBOR_ALLGATHER;
    int topology = 0, in = 0, out = 0, weighted = 0;
    query.Topo_test(c->comm, &topology);
    if (topology == abi.cart)
        return grid_bytes(c, sends_one_block);
    if (topology == abi.graph && query.Graph_neighbors_count(c->comm, c->rank, &in) == 0)
        out = in;
    else if (topology == abi.dist_graph)
        query.Dist_graph_neighbors_count(c->comm, &in, &out, &weighted);
    return (struct bytes){blocks(c, &c->call->send, sends_one_block && out ? 1 : out),
                          blocks(c, &c->call->receive, in)};
}

struct bytes collective_bytes_in(const struct journal_communicator *communicator,
                                 const struct mpi_call *call, const word *arg)
{
    const struct side *send = &call->send, *receive = &call->receive;
    struct collective c = {.call = call, .arg = arg, .comm = arg[call->comm]};
    int inter = 0;
    if (communicator && communicator->record.size && !communicator->is_inter) {
        c.rank = communicator->rank;
        c.local_size = communicator->size;
    } else {
        query.Comm_test_inter(c.comm, &inter);
        query.Comm_rank(c.comm, &c.rank);
        query.Comm_size(c.comm, &c.local_size);
    }
    c.inter = inter;
    c.peers = c.local_size;
    if (inter)
        query.Comm_remote_size(c.comm, &c.peers);

    switch (call->pattern) {
    case EXSCAN:
        return (struct bytes){block(&c, send, 0), c.rank ? block(&c, receive, 0) : 0};
    case REDUCE_SCATTER:
        return (struct bytes){blocks(&c, send, c.local_size), block(&c, receive, c.rank)};
    case ALLGATHER:
        return (struct bytes){own_block(&c, send, receive), blocks(&c, receive, c.peers)};
    case ALLTOALL:
        return (struct bytes){blocks(&c, is_in_place(&c, send) ? receive : send, c.peers),
                              blocks(&c, receive, c.peers)};
    case NEIGHBOR_ALLGATHER:
    case NEIGHBOR_ALLTOALL:
        return neighbour_bytes(&c);
    default:
        return rooted_bytes(&c);
    }
}

static void follow_request(struct thread *thread, const struct mpi_call *call, const word *arg,
                           const struct route *route, struct bytes bytes, uint32_t node)
{
    struct request request = {.kind = REQUEST_COLLECTIVE};
    if (call->persistent)
        request = (struct request){.kind = REQUEST_PERSISTENT_COLLECTIVE,
                                   .sent = bytes.sent,
                                   .received = bytes.received,
                                   .communicator = route->communicator,
                                   .envelope = route_envelope(route, JOURNAL_NONE)};
    exchange_collective_posted(thread, call, route,
                               bytes.sent > bytes.received ? bytes.sent : bytes.received, node,
                               &request.exchange);
    requests_add(arg[call->request], &request);
}

void collective_follow(struct thread *thread, const struct mpi_call *call, const word *arg,
                       const struct route *route, struct bytes bytes, uint32_t node)
{
    if (call->persistent || (call->request && !abi_is_spent(abi_handle_at(arg[call->request], 0))))
        follow_request(thread, call, arg, route, bytes, node);
    else if ((call->class & FAMILY_BITS) != FAMILY_FILE)
        exchange_collective(thread, call, route,
                            bytes.sent > bytes.received ? bytes.sent : bytes.received, node);
}

int mpi_fence(const struct mpi_call *call, word *arg)
{
    struct thread *thread = visit_decoding_thread(arg);
    if (!thread)
        return mpi_undecoded(call, arg);
    const struct route *route = route_announce_collective(thread, call, arg);
    struct visit visit = visit_run(thread, call, arg);
    if (visit.result == 0)
        exchange_collective(thread, call, route, 0, visit.node);
    else
        exchange_collective_failed(route);
    return visit.result;
}
