#include "mpi/requests.h"

#include "mpi/visit.h"

#include <pthread.h>
#include <string.h>

struct map known_requests = MAP_OF(struct request);
static uint64_t last_serial;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool lock_if_concurrent(void)
{
    return mpi_concurrent && pthread_mutex_lock(&lock) == 0;
}

static void unlock(bool locked)
{
    if (locked)
        pthread_mutex_unlock(&lock);
}

static void remember(word key, const struct request *request)
{
    bool locked = lock_if_concurrent();
    struct request *slot = map_put(&known_requests, key);
    if (slot) {
        *slot = *request;
        slot->serial = ++last_serial;
    }
    unlock(locked);
    if (slot)
        return;
    if (request->kind > REQUEST_COLLECTIVE)
        process_note_gap(GAP_RECEIVE_UNSIZED, NULL);
    exchanges_stop(); /* it might be started or cancelled unseen */
}

void requests_add(word handle_address, const struct request *request)
{
    remember(abi_handle_at(handle_address, 0), request);
}

struct request *requests_reserve(word handle_address, struct request *spare)
{
    struct request *request =
        mpi_concurrent ? NULL : map_put(&known_requests, abi_handle_at(handle_address, 0));
    request = request ? request : spare;
    /* In two parts, as a compiler would clear the whole with a slow string instruction. */
    memset(request, 0, offsetof(struct request, exchange));
    request->exchange = (struct exchange){0};
    if (request != spare)
        request->serial = ++last_serial;
    return request;
}

/* A file's handle is a pointer under every MPI, and no request's has the top bit set. */
static word file_key(word file)
{
    return file | (word)1 << 63;
}

void requests_add_split(word file, const struct request *request)
{
    remember(file_key(file), request);
}

bool requests_take_split(word file, struct request *copy)
{
    bool locked = lock_if_concurrent();
    struct request *request = map_find(&known_requests, file_key(file));
    if (request) {
        *copy = *request;
        map_remove(&known_requests, request);
    }
    unlock(locked);
    return request != NULL;
}

void requests_copy(word handles, size_t count, struct request *copies, word *copied_handles)
{
    bool locked = lock_if_concurrent();
    for (size_t i = 0; i < count; i++) {
        copied_handles[i] = abi_handle_at(handles, i);
        requests_copy_unlocked(copied_handles[i], &copies[i]);
    }
    unlock(locked);
}

bool requests_start(word handle, struct journal_traffic *traffic, struct request *copy)
{
    bool locked = lock_if_concurrent();
    struct request *request = map_find(&known_requests, handle);
    if (request) {
        if (request->kind == REQUEST_PERSISTENT_RECEIVE)
            request->traffic = traffic;
        *copy = *request;
    }
    unlock(locked);
    return request != NULL;
}

void requests_set_exchange(word handle, uint64_t serial, const struct exchange *exchange)
{
    bool locked = lock_if_concurrent();
    struct request *request = map_find(&known_requests, handle);
    if (request && request->serial == serial)
        request->exchange = *exchange;
    unlock(locked);
}

void requests_show(word handle, uint64_t serial, uint64_t bytes)
{
    bool locked = lock_if_concurrent();
    struct request *request = map_find(&known_requests, handle);
    if (request && request->serial == serial) {
        request->is_shown = true;
        request->shown = bytes;
        request->exchange.state = EXCHANGE_IDLE;
    }
    unlock(locked);
}

void requests_finish_among_threads(word handle, uint64_t serial, bool freed)
{
    bool locked = lock_if_concurrent();
    requests_finish_unlocked(handle, serial, freed);
    unlock(locked);
}
