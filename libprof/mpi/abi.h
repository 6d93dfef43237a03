/* What the words of a call mean under the job's MPI: handles, constants and the status layout of
 * Open MPI, the MPICH family and the standard ABI of MPI 5. */
#ifndef MPI_ABI_H
#define MPI_ABI_H

#include "core/loader/elf_object.h"
#include "mpi/call.h"

enum abi_family {
    ABI_UNKNOWN, /* calls are timed, and no argument is looked at */
    ABI_OPEN_MPI,
    ABI_MPICH,
    ABI_STANDARD,
};

struct abi {
    enum abi_family family;
    uint8_t handle_size, status_size;
    uint8_t source_at, error_at; /* where MPI_SOURCE and MPI_ERROR lie in a status */
    int proc_null, any_source, any_tag, root;
    int cart, graph, dist_graph;
    int thread_multiple;
    int error_argument, error_request, error_in_status, error_pending, error_truncate;
    word in_place, status_ignore;
    word comm_world, comm_self, comm_null, request_null, byte, no_op;
    /* Open MPI's alone. The second is 0 until abi_examine_requests has found it. */
    word empty_request, status_in_request_at;
};

/* Room for a status of any known MPI. */
struct status {
    uint64_t words[4];
};

/* The library's own functions. The last four may be NULL. None sends anything. */
struct abi_queries {
    int (*Type_size_x)(word type, int64_t *size);
    int (*Get_elements_x)(const void *status, word type, int64_t *count);
    int (*Test_cancelled)(const void *status, int *flag);
    int (*Comm_rank)(word comm, int *rank);
    int (*Comm_size)(word comm, int *size);
    int (*Comm_remote_size)(word comm, int *size);
    int (*Comm_test_inter)(word comm, int *flag);
    int (*Comm_group)(word comm, word *group);
    int (*Comm_remote_group)(word comm, word *group);
    int (*Win_get_group)(word window, word *group);
    int (*Group_rank)(word group, int *rank);
    int (*Group_size)(word group, int *size);
    int (*Group_translate_ranks)(word from, int count, const int *ranks, word to, int *results);
    int (*Group_free)(word *group);
    int (*Topo_test)(word comm, int *topology);
    int (*Cartdim_get)(word comm, int *dimensions);
    int (*Cart_shift)(word comm, int dimension, int step, int *source, int *destination);
    int (*Graph_neighbors_count)(word comm, int rank, int *count);
    int (*Dist_graph_neighbors_count)(word comm, int *in, int *out, int *weighted);
    int (*Query_thread)(int *level);
    int (*Error_class)(int error, int *class);
    int (*Request_get_status)(word request, int *flag, word status);
    int (*Initialized)(int *flag);
    int (*Finalized)(int *flag);
    int (*Get_library_version)(char *text, int *length);
    int (*Group_from_session_pset)(word session, const char *pset, word *group);
    int (*Graph_neighbors)(word comm, int rank, int most, int *ranks);
    int (*Dist_graph_neighbors)(word comm, int most_in, int *in, int *in_weights, int most_out,
                                int *out, int *out_weights);
};

extern struct abi abi __attribute__((visibility("hidden")));
extern struct abi_queries query __attribute__((visibility("hidden")));

/* Fills both from the library's symbols, calling none of its code. */
void abi_detect(const struct elf_object *library, const struct elf_object *program);

/* Once MPI has started. */
void abi_examine_requests(void);

/* A handle passed by value; the upper half of the word is garbage where handles are ints. */
static inline word abi_handle(word value)
{
    return abi.handle_size == 4 ? (uint32_t)value : value;
}

static inline word abi_handle_at(word array, size_t index)
{
    return abi.handle_size == 4 ? ((const uint32_t *)array)[index] : ((const word *)array)[index];
}

static inline int64_t abi_count(const struct mpi_call *call, word value)
{
    return call->large ? (int64_t)value : (int)value;
}

/* The bytes that a completed receive or file access moved. */
static inline uint64_t abi_status_bytes(const void *status)
{
    if (abi.family == ABI_OPEN_MPI)
        return ((const uint64_t *)status)[2];
    if (abi.family == ABI_MPICH)
        return ((const uint32_t *)status)[0] | (uint64_t)(((const uint32_t *)status)[1] >> 1) << 32;
    int64_t bytes = 0;
    return query.Get_elements_x(status, abi.byte, &bytes) == 0 && bytes > 0 ? (uint64_t)bytes : 0;
}

static inline int abi_status_source(const void *status)
{
    return *(const int *)((const char *)status + abi.source_at);
}

/* Under every known MPI, MPI_TAG follows MPI_SOURCE. */
static inline int abi_status_tag(const void *status)
{
    return *(const int *)((const char *)status + abi.source_at + sizeof(int));
}

/* Whether it is the one handle that MPI gives to all requests that are complete from the start. */
static inline bool abi_is_spent(word request)
{
    return abi.family == ABI_MPICH ? request >> 30 == 1 : request == abi.empty_request;
}

static inline int abi_status_error(const void *status)
{
    return *(const int *)((const char *)status + abi.error_at);
}

static inline int abi_error_class(int error)
{
    int class = error;
    query.Error_class(error, &class);
    return class;
}

/* The size of a datatype if its handle holds it, as those of MPICH's basic types do; or else 0. */
static inline uint64_t abi_size_in_handle(word type)
{
    return abi.family == ABI_MPICH && (uint32_t)type >> 16 == 0x4c00 ? type >> 8 & 0xff : 0;
}

static inline bool abi_status_cancelled(const void *status)
{
    if (abi.family == ABI_OPEN_MPI)
        return ((const int *)status)[3];
    if (abi.family == ABI_MPICH)
        return ((const int *)status)[1] & 1;
    int cancelled = 0;
    return query.Test_cancelled(status, &cancelled) == 0 && cancelled;
}

/* Returns where the call will leave its status: in `own`, if the program wants none. */
static inline const void *abi_demand_status(word *argument, struct status *own)
{
    if (*argument == abi.status_ignore) {
        *own = (struct status){{0}};
        *argument = (word)own;
    }
    return (const void *)*argument;
}

#endif
