#include "mpi/waits/traced_requests.h"

#include "core/memory.h"

/* The entries that wait for one handle. MPI gives one handle to all the sends that are complete at
 * once, so those form a queue, through their `link`. */
struct pending {
    uint32_t first, last, twin;
    word comm;
};

struct persistent {
    struct collective_entry exchange;
    word comm;
};

/* One of a call's requests. Its `pending` is looked up only once it is needed. */
struct given {
    word handle;
    struct pending pending;
    bool is_looked_up;
};

static struct map pendings = MAP_OF(struct pending), persistents = MAP_OF(struct persistent);

void pending_forget_all(void)
{
    pendings = (struct map)MAP_OF(struct pending);
    persistents = (struct map)MAP_OF(struct persistent);
}

/* Each thread has its own queue for a shared handle. */
static inline uint64_t key_of(const struct traced_visit *visit, word handle)
{
    return mpi_concurrent && abi_is_spent(handle) ? ~(handle + (word)visit->own) : handle;
}

static bool can_queue(const struct message_entry *entry)
{
    return entry->kind != TRACED_RECEIVE && !(entry->state & ENTRY_SKIPPED);
}

void pending_add(struct traced_visit *visit, word handle, word comm, struct message_entry *entry,
                 struct message_entry *twin)
{
    if (!entry || !traced_lock())
        return;
    uint32_t offset = entry_offset(entry), count = pendings.count;
    struct pending *pending = map_put(&pendings, key_of(visit, handle));
    /* Among threads, a handle may be given out again before its last user has dealt with it. */
    bool queues = pending && pendings.count == count && can_queue(entry_at(pending->last)) &&
                  (!mpi_concurrent || abi_is_spent(handle));
    if (queues && can_queue(entry))
        pending->last = entry_at(pending->last)->link = offset;
    else if (pending && !(queues && entry->state & ENTRY_SKIPPED))
        *pending = (struct pending){offset, offset, entry_offset(twin), comm};
    traced_unlock();
}

void pending_add_persistent(word handle, word comm, const struct collective_entry *exchange)
{
    if (!traced_lock())
        return;
    struct persistent *persistent = map_put(&persistents, handle);
    if (persistent)
        *persistent = (struct persistent){*exchange, comm};
    traced_unlock();
    if (!persistent)
        entries_note_loss();
}

static inline size_t request_count(const struct traced_visit *visit, word array)
{
    int count = visit->call->count ? (int)visit->arg[visit->call->count] : 1;
    return count > 0 && array ? (size_t)count : 0;
}

/* Copies the handles, since a request that ends loses its own. Room for a status of each follows
 * them. Returns NULL if there are none. */
static inline struct given *copy_handles(struct traced_visit *visit, word array, size_t count)
{
    struct traced_thread *own = visit->own;
    size_t size = count * (sizeof(struct given) + sizeof(struct status));
    if (__builtin_expect(own->scratch_size < size, 0)) {
        memory_release(own->scratch, own->scratch_size);
        own->scratch = memory_try(2 * size);
        own->scratch_size = own->scratch ? 2 * size : 0;
        if (!own->scratch)
            entries_note_loss();
    }
    struct given *given = count ? own->scratch : NULL;
    for (size_t i = 0; given && i < count; i++) {
        given[i].handle = abi_handle_at(array, i);
        given[i].is_looked_up = false;
    }
    return given;
}

static void start_one(struct traced_visit *visit, word before, word handle)
{
    if (!traced_lock())
        return;
    struct persistent *found = map_find(&persistents, before), persistent;
    if (found) {
        persistent = *found;
        found->exchange.number++;
    }
    /* Open MPI swaps the request for a new one while a buffered send still uses the old. */
    if (found && handle != before) {
        map_remove(&persistents, found);
        struct persistent *moved = map_put(&persistents, handle);
        if (moved)
            *moved = persistent;
    }
    traced_unlock();
    if (found)
        pending_add(visit, handle, persistent.comm, entries_post(visit, &persistent.exchange),
                    NULL);
}

void pending_start_unseen(void)
{
    if (__atomic_load_n(&persistents.count, __ATOMIC_RELAXED))
        entries_note_loss();
}

int pending_start(struct traced_visit *visit)
{
    word array = visit->arg[visit->call->requests];
    size_t count = request_count(visit, array);
    const struct given *given = copy_handles(visit, array, count);
    int result;
    if (!entries_run(visit, &result) || !given)
        return result;
    if (result != 0 && count > 1) /* some may have been started */
        pending_start_unseen();
    for (size_t i = 0; result == 0 && i < count; i++)
        start_one(visit, given[i].handle, abi_handle_at(array, i));
    return result;
}

/* The maps are locked. */
static inline struct message_entry *look_up(const struct traced_visit *visit, struct given *given)
{
    const struct pending *pending = map_find(&pendings, key_of(visit, given->handle));
    given->pending = pending ? *pending : (struct pending){0};
    given->is_looked_up = true;
    return entry_at(given->pending.first);
}

/* Takes the request's entry from the map. Returns NULL if it has none. */
static inline struct message_entry *take(const struct traced_visit *visit, struct given *given)
{
    if (!traced_lock())
        return NULL;
    struct pending *pending = map_find(&pendings, key_of(visit, given->handle));
    if (!mpi_concurrent || !given->is_looked_up || abi_is_spent(given->handle))
        given->pending = pending ? *pending : (struct pending){0};
    if (pending && pending->first == given->pending.first && pending->first == pending->last)
        map_remove(&pendings, pending);
    else if (pending && pending->first == given->pending.first)
        pending->first = entry_at(pending->first)->link;
    traced_unlock();
    return entry_at(given->pending.first);
}

/* `status` is NULL if the call gave none. `error` is the request's own. */
static inline void end_request(struct traced_visit *visit, struct given *given, const void *status,
                               int error)
{
    struct message_entry *entry = take(visit, given), *twin = entry_at(given->pending.twin);
    if (!entry)
        return;
    /* MPICH, under either ABI, gives MPI_Isendrecv the status of some earlier request. */
    if (twin && abi.family != ABI_OPEN_MPI)
        status = NULL;
    /* Not every MPI fills in the status of a send that nobody has tried to cancel. */
    bool is_cancelled = status &&
                        (entry->state & ENTRY_IN_DOUBT || entry->kind == TRACED_RECEIVE) &&
                        abi_status_cancelled(status);
    if (status)
        entry->state &= ~ENTRY_IN_DOUBT;
    if (is_cancelled && entry->state & ENTRY_SKIPPED)
        __atomic_fetch_sub(&entry->bytes, 1, __ATOMIC_RELAXED);
    else if (is_cancelled)
        entry->flags |= TRACED_CANCELLED;
    else if (status && entry->kind == TRACED_RECEIVE)
        entry_read_status(visit, entry, given->pending.comm, status, error);

    uint32_t call = visit->node ? entries_call(visit) : 0;
    struct message_entry *both[] = {entry, twin};
    for (size_t i = 0; i < 2 && both[i]; i++) {
        both[i]->flags |= error ? TRACED_FAILED : 0;
        both[i]->completed_by = call;
        __atomic_signal_fence(__ATOMIC_RELEASE);
        both[i]->state |= ENTRY_ENDED;
    }
}

/* A call that may complete requests. */
struct completing {
    word array;
    size_t count;
    struct given *given;
    const char *statuses; /* or NULL */
};

static inline bool has_one_status(const struct mpi_call *call)
{
    return !call->count || (call->index_out && !call->outcount);
}

/* Open MPI's MPI_Waitall reports a failed persistent request only with statuses or only without, by
 * release. So it gets none of ours where that can be helped: such a request holds its own. */
static bool keeps_statuses_in_requests(const struct traced_visit *visit, const struct completing *c)
{
    if (visit->call->index != INDEX_MPI_Waitall || !abi.status_in_request_at || !traced_lock())
        return false;
    bool keeps = true;
    for (size_t i = 0; keeps && i < c->count; i++) {
        const struct message_entry *entry = entry_at(c->given[i].pending.first);
        keeps =
            !entry || entry->kind != TRACED_RECEIVE || map_find(&persistents, c->given[i].handle);
    }
    traced_unlock();
    return keeps;
}

static inline void demand_statuses(struct traced_visit *visit, struct completing *c)
{
    word *argument = &visit->arg[visit->call->status];
    if (*argument == abi.status_ignore && !keeps_statuses_in_requests(visit, c)) {
        struct status *own = (struct status *)(c->given + c->count);
        for (size_t i = 0; i < (has_one_status(visit->call) ? 1 : c->count); i++)
            own[i] = (struct status){{0}};
        *argument = (word)own;
    }
    c->statuses = *argument == abi.status_ignore ? NULL : (const char *)*argument;
}

static inline const void *status_of(const struct completing *c, size_t place, size_t index)
{
    if (c->statuses)
        return c->statuses + place * abi.status_size;
    /* One that has never been started has whatever was in its memory for a status. */
    word handle = c->given[index].handle;
    return c->given[index].pending.first && abi_handle_at(c->array, index) == handle
               ? (const char *)handle + abi.status_in_request_at
               : NULL;
}

/* With `has_errors`, each status says whether its request has ended, and how. */
static inline void end_reported(struct traced_visit *visit, const struct completing *c,
                                bool has_errors)
{
    const struct mpi_call *call = visit->call;
    const int *indices = call->index_out ? (const int *)visit->arg[call->index_out] : NULL;
    int count = call->outcount ? *(const int *)visit->arg[call->outcount]
                : indices      ? 1
                               : (int)c->count;
    for (int place = 0; place < count; place++) {
        size_t index = (size_t)(indices ? indices[place] : place);
        if (index >= c->count)
            continue;
        const void *status = status_of(c, (size_t)place, index);
        int error = status && (has_errors || !c->statuses) ? abi_status_error(status) : 0;
        if (!has_errors || !error || abi_error_class(error) != abi.error_pending)
            end_request(visit, &c->given[index], status, error);
    }
}

static void end_by_requests(struct traced_visit *visit, const struct completing *c, int error)
{
    for (size_t i = 0; i < c->count; i++) {
        const void *status = status_of(c, i, i);
        int is_complete = true;
        if (!c->given[i].pending.first)
            continue;
        if (status)
            query.Request_get_status(c->given[i].handle, &is_complete, abi.status_ignore);
        if (is_complete)
            end_request(visit, &c->given[i], status, status ? abi_status_error(status) : error);
    }
}

static void end_after_error(struct traced_visit *visit, const struct completing *c, int error)
{
    const struct mpi_call *call = visit->call;
    int class = abi_error_class(error);
    if (!c->statuses) {
        end_by_requests(visit, c, error);
        return;
    }
    if (class == abi.error_in_status && !has_one_status(call)) {
        end_reported(visit, c, true);
        return;
    }
    /* A persistent request that fails may keep its handle. */
    size_t blamed = SIZE_MAX;
    if (has_one_status(call) && class == abi.error_truncate)
        blamed = call->index_out ? (size_t) * (const int *)visit->arg[call->index_out] : 0;
    for (size_t i = 0; i < c->count; i++)
        if (i == blamed || abi_handle_at(c->array, i) != c->given[i].handle)
            end_request(visit, &c->given[i], i == blamed ? c->statuses : NULL, error);
}

/* Says that the call is trying to complete its requests, or with 0 that it no longer is. */
static inline void mark_requests(const struct completing *c, uint32_t call)
{
    for (size_t i = 0; i < c->count; i++) {
        struct message_entry *entry = entry_at(c->given[i].pending.first);
        if (entry && !(entry->state & ENTRY_ENDED))
            entry->completed_by = call;
    }
}

static inline bool look_up_all(const struct traced_visit *visit, const struct completing *c)
{
    bool knows_any = false;
    if (!traced_lock())
        return false;
    for (size_t i = 0; i < c->count; i++)
        knows_any |= look_up(visit, &c->given[i]) != NULL;
    traced_unlock();
    return knows_any;
}

static inline bool is_in_vain(const struct mpi_call *call, const word *arg)
{
    return call->class == CALL_POLL && !*(const int *)arg[call->flag ? call->flag : call->outcount];
}

int pending_complete(struct traced_visit *visit)
{
    const struct mpi_call *call = visit->call;
    struct completing c = {call->handle ? (word)&visit->arg[call->handle]
                                        : visit->arg[call->requests]};
    c.count =
        __atomic_load_n(&pendings.count, __ATOMIC_RELAXED) ? request_count(visit, c.array) : 0;
    c.given = copy_handles(visit, c.array, c.count);
    bool is_poll = call->class == CALL_POLL;
    if (!c.given || ((!is_poll || mpi_concurrent) && !look_up_all(visit, &c)))
        return visit->handler(call, visit->arg);
    demand_statuses(visit, &c);
    if (!is_poll && visit->node)
        mark_requests(&c, entries_call(visit));

    int result;
    if (!entries_run(visit, &result))
        return result;
    bool has_succeeded = result != 0 || !is_in_vain(call, visit->arg);
    if (is_poll)
        entries_note_poll(visit, has_succeeded);
    if (__builtin_expect(result != 0, 0))
        end_after_error(visit, &c, result);
    else if (has_succeeded)
        end_reported(visit, &c, false);
    if (!is_poll && (result != 0 || call->index_out))
        mark_requests(&c, 0);
    return result;
}

/* Only its completion tells whether the exchange was stopped. Open MPI stops no send. */
int pending_cancel(struct traced_visit *visit)
{
    word address = visit->arg[visit->call->requests];
    if (address && traced_lock()) { /* first: another thread may be waiting for the request */
        word handle = abi_handle_at(address, 0);
        struct pending *pending = abi_is_spent(handle) ? NULL : map_find(&pendings, handle);
        struct message_entry *entry = pending ? entry_at(pending->first) : NULL;
        if (entry && (entry->kind == TRACED_RECEIVE || abi.family != ABI_OPEN_MPI))
            entry->state |= ENTRY_IN_DOUBT;
        traced_unlock();
    }
    return visit->handler(visit->call, visit->arg);
}

int pending_free(struct traced_visit *visit)
{
    word address = visit->arg[visit->call->requests];
    struct given given = {address ? abi_handle_at(address, 0) : 0};
    if (address) /* first: another thread may be given the handle before the call returns */
        take(visit, &given);
    if (address && traced_lock()) {
        struct persistent *persistent = map_find(&persistents, given.handle);
        if (persistent)
            map_remove(&persistents, persistent);
        traced_unlock();
    }
    return visit->handler(visit->call, visit->arg);
}
