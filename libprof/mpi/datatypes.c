#include "mpi/datatypes.h"

#include "mpi/visit.h"

#include <pthread.h>

struct freed_type {
    uint64_t size, number;
};

uint64_t datatypes_freed;
__thread uint64_t datatypes_freed_before_call;

/* A type is entered here before it is freed, so one that is not here may be queried under the lock.
 */
static struct map freed_types = MAP_OF(struct freed_type);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

uint64_t datatype_size_among_threads(word type)
{
    /* Good until the next type is freed, which keeps threads off the lock. */
    static __thread struct known_type {
        word type;
        uint64_t size, freed_then;
    } known[4];
    type = abi_handle(type);
    struct known_type *slot = &known[hash_word(type) % 4];
    if (slot->type == type &&
        slot->freed_then == __atomic_load_n(&datatypes_freed, __ATOMIC_RELAXED))
        return slot->size;

    pthread_mutex_lock(&lock);
    const struct freed_type *freed = map_find(&freed_types, type);
    bool is_gone = freed && freed->number > datatypes_freed_before_call;
    uint64_t size = is_gone ? freed->size : datatype_query_size(type);
    if (!is_gone)
        *slot = (struct known_type){type, size, datatypes_freed};
    pthread_mutex_unlock(&lock);
    return size;
}

int mpi_free_datatype(const struct mpi_call *call, word *arg)
{
    if (abi.family && mpi_concurrent && arg[1]) {
        word type = abi_handle_at(arg[1], 0);
        uint64_t size = datatype_query_size(type);
        pthread_mutex_lock(&lock);
        uint64_t number = __atomic_add_fetch(&datatypes_freed, 1, __ATOMIC_RELAXED);
        struct freed_type *freed = map_put(&freed_types, type);
        if (freed)
            *freed = (struct freed_type){size, number};
        pthread_mutex_unlock(&lock);
    }
    return visit_invoke(call, arg);
}
