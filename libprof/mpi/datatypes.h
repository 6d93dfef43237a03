/* The sizes of datatypes, asked for once a call has succeeded and so shown them to be valid.
 * By then another thread may have freed the type, which MPI allows. */
#ifndef MPI_DATATYPES_H
#define MPI_DATATYPES_H

#include "mpi/abi.h"

/* How many types have been freed while threads could be in MPI at once: now, and when the calling
 * thread's latest MPI call began. */
extern uint64_t datatypes_freed __attribute__((visibility("hidden")));
extern __thread uint64_t datatypes_freed_before_call __attribute__((visibility("hidden")));

static inline void datatypes_begin_call(void)
{
    datatypes_freed_before_call = __atomic_load_n(&datatypes_freed, __ATOMIC_RELAXED);
}

static inline uint64_t datatype_query_size(word type)
{
    int64_t size = 0;
    return query.Type_size_x(type, &size) == 0 && size > 0 ? (uint64_t)size : 0;
}

uint64_t datatype_size_among_threads(word type);

/* The size of `count` elements. `type` is not looked at when there are none. */
static inline uint64_t datatype_bytes(int64_t count, word type)
{
    if (count <= 0)
        return 0;
    uint64_t size = abi_size_in_handle(type);
    if (!size)
        size = mpi_concurrent ? datatype_size_among_threads(type) : datatype_query_size(type);
    return (uint64_t)count * size;
}

/* The size of a buffer that is one block. */
static inline uint64_t side_bytes(const struct mpi_call *call, const struct side *side,
                                  const word *arg)
{
    return datatype_bytes(side->count ? abi_count(call, arg[side->count]) : 1, arg[side->type]);
}

#endif
