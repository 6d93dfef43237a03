/* Reads the exchanges of a call from its arguments. A call that blocks has its entries before it is
 * made, so that a kill leaves them; what MPI must first find valid is filled in afterwards. */
#include "mpi/waits/traced.h"

#include "core/memory.h"
#include "mpi/collectives.h"
#include "mpi/waits/traced_requests.h"

/* Members may start persistent collectives in different orders, so each counts its own starts. */
#define PERSISTENT_NUMBERS (UINT64_C(1) << 62)
enum {
    PERSISTENT_START_BITS = 32
};

/* The entry of the probe that took each matched message. */
static struct map matched;

static inline unsigned mode_of(const struct mpi_call *call)
{
    const char *verb = call->name + sizeof "MPI_" - 1;
    verb += *verb == 'I';
    return call->class == CALL_BUFFERED_SEND           ? TRACED_BUFFERED
           : (verb[0] | 0x20) == 's' && verb[1] == 's' ? TRACED_SYNCHRONOUS
                                                       : 0;
}

static inline unsigned state_on(const struct route *route)
{
    return route->communicator->is_ambiguous ? ENTRY_UNNUMBERED : 0;
}

/* Returns false if that side has no partner, or its communicator is not known. */
static inline bool describe_message(struct traced_visit *visit, const struct side *side,
                                    enum traced_kind kind, struct message_entry *message)
{
    const struct mpi_call *call = visit->call;
    int rank = (int)visit->arg[side->peer], tag = (int)visit->arg[side->tag];
    if (!side->peer || rank == abi.proc_null)
        return false;
    const struct route *route = route_find(visit->thread, visit->arg[call->comm], rank);
    uint32_t communicator = entries_communicator(visit, route, false);
    if (!communicator)
        return false;
    bool is_wildcard = kind != TRACED_SEND && (rank == abi.any_source || tag == abi.any_tag);
    *message = (struct message_entry){
        .kind = kind,
        .state = state_on(route) | (call->partitions ? ENTRY_UNNUMBERED : 0),
        .flags = (call->request ? TRACED_NONBLOCKING : 0) | (is_wildcard ? TRACED_WILDCARD : 0) |
                 (kind == TRACED_SEND ? mode_of(call) : 0),
        .communicator = communicator,
        .peer = route->world_rank,
        .tag = tag < 0 ? JOURNAL_ANY : tag,
        .bytes = ENTRY_UNKNOWN_BYTES,
    };
    return true;
}

static inline bool can_post_before(const struct traced_visit *visit)
{
    return visit->node && !visit->call->request && visit->call->class != CALL_POLL;
}

static inline struct message_entry *post_blocking(struct traced_visit *visit,
                                                  struct collective_entry *exchange)
{
    exchange->message.completed_by = visit->node ? entries_call(visit) : 0;
    return entries_post(visit, exchange);
}

/* One side of a call between two ranks. */
struct posting {
    struct collective_entry exchange;
    struct message_entry *entry; /* or NULL */
};

static inline void post_before(struct traced_visit *visit, const struct side *side,
                               enum traced_kind kind, struct posting *posting)
{
    posting->entry =
        can_post_before(visit) && describe_message(visit, side, kind, &posting->exchange.message)
            ? post_blocking(visit, &posting->exchange)
            : NULL;
}

static inline word new_request(const struct traced_visit *visit)
{
    return abi_handle_at(visit->arg[visit->call->request], 0);
}

static inline word comm_of(const struct traced_visit *visit)
{
    return visit->call->comm ? visit->arg[visit->call->comm] : abi.comm_null;
}

/* A receive that is too short has still taken its message, and its call has still sent its own. */
static inline bool was_posted(const struct traced_visit *visit, int result)
{
    return result == 0 || (!visit->call->request && abi_error_class(result) == abi.error_truncate);
}

/* Posts an exchange that has been filled in, unless it has an entry. */
static inline void post_after(struct traced_visit *visit, struct posting *posting, int result)
{
    struct message_entry *entry = posting->entry ? posting->entry : &posting->exchange.message;
    entry->flags |= result ? TRACED_FAILED : 0;
    __atomic_signal_fence(__ATOMIC_RELEASE);
    entry->state |= visit->call->request ? 0 : ENTRY_ENDED;
    if (posting->entry)
        return;
    if (visit->call->persistent)
        pending_add_persistent(new_request(visit), comm_of(visit), &posting->exchange);
    else if (visit->call->request)
        posting->entry = entries_post(visit, &posting->exchange);
    else
        posting->entry = post_blocking(visit, &posting->exchange);
}

static void refuse(struct message_entry *entry)
{
    if (entry) {
        entry->flags |= TRACED_FAILED;
        entry->state |= ENTRY_REFUSED | ENTRY_ENDED;
    }
}

/* Returns what is to be filled in, or NULL. */
static inline struct message_entry *message_after(struct traced_visit *visit,
                                                  const struct side *side, enum traced_kind kind,
                                                  struct posting *posting)
{
    if (posting->entry)
        return posting->entry;
    if (describe_message(visit, side, kind, &posting->exchange.message))
        return &posting->exchange.message;
    if (side->peer && (int)visit->arg[side->peer] != abi.proc_null)
        entries_note_loss();
    return NULL;
}

static inline void read_own_status(struct traced_visit *visit, struct message_entry *message,
                                   const void *status, int result)
{
    entry_read_status(visit, message, comm_of(visit), status, result);
    if (!visit->node) /* it need not keep its place among the others that are skipped */
        message->flags &= ~TRACED_WILDCARD;
}

static int trace_messages(struct traced_visit *visit)
{
    const struct mpi_call *call = visit->call;
    struct status own;
    const void *status = call->status ? abi_demand_status(&visit->arg[call->status], &own) : NULL;
    struct posting send, receive;
    post_before(visit, &call->send, TRACED_SEND, &send);
    post_before(visit, &call->receive, TRACED_RECEIVE, &receive);
    int result;
    if (!entries_run(visit, &result))
        return result;
    if (__builtin_expect(!was_posted(visit, result), 0)) {
        refuse(send.entry);
        refuse(receive.entry);
        return result;
    }

    uint64_t partitions = call->partitions ? (uint32_t)visit->arg[call->partitions] : 1;
    struct message_entry *message = message_after(visit, &call->send, TRACED_SEND, &send);
    if (message) {
        message->bytes = partitions * side_bytes(call, &call->send, visit->arg);
        post_after(visit, &send, 0);
    }
    if ((message = message_after(visit, &call->receive, TRACED_RECEIVE, &receive))) {
        if (status)
            read_own_status(visit, message, status, result);
        post_after(visit, &receive, result);
    }
    if (call->request && !call->persistent)
        pending_add(visit, new_request(visit), comm_of(visit),
                    receive.entry ? receive.entry : send.entry, receive.entry ? send.entry : NULL);
    return result;
}

/* The handle of a matched message is the last argument but one, here and in its receive. */
static int trace_probe(struct traced_visit *visit)
{
    const struct mpi_call *call = visit->call;
    bool matches = call->takes_message;
    struct status own;
    const void *status = abi_demand_status(&visit->arg[call->status], &own);
    struct posting probe;
    post_before(visit, &call->receive, TRACED_PROBE, &probe);
    int result;
    if (!entries_run(visit, &result))
        return result;
    bool has_found = result == 0 && (!call->flag || *(const int *)visit->arg[call->flag]);
    if (call->flag)
        entries_note_poll(visit, has_found);
    if (!has_found)
        refuse(probe.entry);
    struct message_entry *message = has_found && (visit->node || matches)
                                        ? message_after(visit, &call->receive, TRACED_PROBE, &probe)
                                        : NULL;
    if (!message)
        return result;
    message->flags |= matches ? TRACED_MATCHED : 0;
    read_own_status(visit, message, status, 0);
    post_after(visit, &probe, 0);
    if (matches && visit->node && probe.entry && traced_lock()) {
        uint32_t *offset = map_put(&matched, abi_handle_at(visit->arg[call->argc - 1], 0));
        if (offset)
            *offset = entry_offset(probe.entry);
        traced_unlock();
    }
    return result;
}

static const struct message_entry *take_matched(word address)
{
    if (!address || !traced_lock())
        return NULL;
    uint32_t *offset = map_find(&matched, abi_handle_at(address, 0));
    const struct message_entry *probe = offset ? entry_at(*offset) : NULL;
    if (offset)
        map_remove(&matched, offset);
    traced_unlock();
    return probe;
}

/* Its probe has counted the message, and has seen all that there is to know of it. */
static int trace_matched_receive(struct traced_visit *visit)
{
    const struct mpi_call *call = visit->call;
    const struct message_entry *probe = take_matched(visit->arg[call->argc - 1]);
    if (!probe || !visit->node)
        return visit->handler(call, visit->arg);
    struct posting receive = {{{
        .kind = TRACED_RECEIVE,
        .flags = probe->flags | (call->request ? TRACED_NONBLOCKING : 0),
        .communicator = probe->communicator,
        .peer = probe->peer,
        .tag = probe->tag,
        .link = entry_offset(probe),
        .bytes = probe->bytes,
    }}};
    if (can_post_before(visit))
        receive.entry = post_blocking(visit, &receive.exchange);
    int result;
    if (!entries_run(visit, &result))
        return result;
    if (!was_posted(visit, result)) {
        refuse(receive.entry);
        return result;
    }
    post_after(visit, &receive, result);
    if (call->request)
        pending_add(visit, new_request(visit), abi.comm_null, receive.entry, NULL);
    return result;
}

static inline const struct route *route_to_root(const struct traced_visit *visit)
{
    const struct mpi_call *call = visit->call;
    return route_find(visit->thread, visit->arg[call->comm ? call->comm : call->window],
                      call->root ? (int)visit->arg[call->root] : abi.proc_null);
}

/* The handler is yet to count the collective. Returns false if its group is not known. */
static inline bool describe_collective(struct traced_visit *visit, struct collective_entry *entry)
{
    const struct mpi_call *call = visit->call;
    const struct route *route = route_to_root(visit);
    uint32_t communicator = entries_communicator(visit, route, !call->comm);
    if (!communicator)
        return false;
    int32_t own_rank = process.journal.header->identity.rank;
    int32_t root = call->root && route->rank == abi.root ? own_rank : route->world_rank;
    uint64_t number = route->communicator->numbered + 1;
    *entry = (struct collective_entry){
        {
            .kind = TRACED_COLLECTIVE,
            .state = state_on(route),
            .flags = (call->request ? TRACED_NONBLOCKING : 0) |
                     (call->root && root == own_rank ? TRACED_IS_ROOT : 0) |
                     (call->root && route->rank == abi.proc_null ? TRACED_STANDS_BY : 0) |
                     (call->send.counts || call->receive.counts ? TRACED_UNEVEN : 0),
            .communicator = communicator,
            .peer = root,
            .tag = call->class,
            .bytes = ENTRY_UNKNOWN_BYTES,
        },
        call->persistent ? PERSISTENT_NUMBERS | number << PERSISTENT_START_BITS : number,
        ENTRY_UNKNOWN_BYTES,
    };
    return true;
}

/* A rank is a member even of a communicator that it never uses. */
static void note_communicator(struct traced_visit *visit, word comm)
{
    if (comm != abi.comm_null)
        entries_communicator(visit, route_find(visit->thread, comm, abi.proc_null), false);
}

static int trace_collective(struct traced_visit *visit)
{
    const struct mpi_call *call = visit->call;
    struct posting posting = {.entry = NULL};
    bool is_known = (call->comm || call->window) && describe_collective(visit, &posting.exchange);
    if (is_known && can_post_before(visit))
        posting.entry = post_blocking(visit, &posting.exchange);
    int result;
    if (!entries_run(visit, &result))
        return result;
    if (result != 0) {
        refuse(posting.entry);
        return result;
    }
    if (is_known) {
        struct collective_entry *entry =
            posting.entry ? (struct collective_entry *)posting.entry : &posting.exchange;
        struct bytes bytes = {0, 0};
        if (call->send.type || call->send.types)
            bytes = collective_bytes(call, visit->arg);
        entry->message.bytes = bytes.sent;
        entry->received = bytes.received;
        post_after(visit, &posting, 0);
        if (call->request && !call->persistent)
            pending_add(visit, new_request(visit), abi.comm_null, posting.entry, NULL);
    }
    if (call->class == CALL_NEIGHBORS)
        entries_neighbours(visit, route_to_root(visit));
    if (call->created && !call->request && visit->handler == mpi_create_comm)
        note_communicator(visit, abi_handle_at(visit->arg[call->created], 0));
    return result;
}

static __attribute__((noinline)) bool add_thread(struct traced_visit *visit)
{
    static pid_t owner;
    if (!(visit->own = memory_try(sizeof *visit->own)) || !process_lock()) {
        entries_note_loss();
        return false;
    }
    bool is_first = owner != process.pid;
    if (is_first) { /* what the maps have is of the parent's trace */
        owner = process.pid;
        matched = (struct map){0};
        entries_forget_all();
        pending_forget_all();
    }
    process_unlock();
    visit->own->writer.kind = BUFFER_EXCHANGES;
    mpi_state(visit->thread)->traced = visit->own;
    if (is_first)
        note_communicator(visit, abi.comm_world);
    return true;
}

/* The outer call is still using the thread's routes. */
static void doubt_channel(struct traced_visit *visit, const struct side *side,
                          enum traced_kind kind)
{
    int rank = (int)visit->arg[side->peer], tag = (int)visit->arg[side->tag];
    if (!side->peer || rank == abi.proc_null)
        return;
    word comm = abi_handle(visit->arg[visit->call->comm]);
    struct member member = communicators_member(comm, rank);
    if (!member.communicator || !member.communicator->record.size)
        return;
    if (!visit->own) {
        entries_note_loss();
        return;
    }
    struct route route = {.handle = comm,
                          .communicator_offset = process_offset_of(member.communicator),
                          .communicator = member.communicator};
    struct collective_entry exchange = {{.kind = kind,
                                         .state = ENTRY_IN_DOUBT,
                                         .communicator = entries_communicator(visit, &route, false),
                                         .peer = member.world_rank,
                                         .tag = tag < 0 ? JOURNAL_ANY : tag}};
    if (exchange.message.communicator)
        entries_post(visit, &exchange);
}

void traced_unseen(const struct mpi_call *call, word *arg)
{
    struct thread *thread = thread_of_caller;
    if (!trace_is_on() || !call->comm || (thread && thread_is_stale(thread)))
        return;
    struct traced_visit visit = {thread, thread ? mpi_state(thread)->traced : NULL, call, arg};
    doubt_channel(&visit, &call->send, TRACED_SEND);
    doubt_channel(&visit, &call->receive, TRACED_RECEIVE);
}

int traced_call(const struct mpi_call *call, word *arg, mpi_handler *handler)
{
    struct thread *thread = visit_decoding_thread(arg);
    struct traced_visit visit = {thread, thread ? mpi_state(thread)->traced : NULL, call, arg,
                                 handler};
    if (__builtin_expect(!visit.own, 0) && (!thread || !add_thread(&visit))) {
        if (call->class == CALL_START && trace_is_on())
            pending_start_unseen();
        return handler(call, arg);
    }
    if (!process_is_paused())
        visit.node = tree_find_constant(thread, call->name, NODE_MPI, &mpi_filter);

    if ((call->class & FAMILY_BITS) == FAMILY_COLLECTIVE)
        return trace_collective(&visit);
    if (call->comm)
        return call->send.type || call->receive.type ? trace_messages(&visit) : trace_probe(&visit);
    if (call->receive.type)
        return trace_matched_receive(&visit);
    if (call->class == CALL_START)
        return pending_start(&visit);
    if (call->class != CALL_LOCAL)
        return pending_complete(&visit);
    return call->index == INDEX_MPI_Cancel ? pending_cancel(&visit) : pending_free(&visit);
}
